#include "dataset/open.h"

#include "chunks/cached_blocks.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/threads.h"
#include "dataset/classes.h"
#include "dataset/format_list.h"
#include "dataset/join.h"
#include "dataset/seek_memory.h"
#include "dataset/shards.h"
#include "dataset/sources.h"
#include "formats/folder/image_list.h"
#include "image/decode.h"
#include "io/caching.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

/// Null if the options ask for none.
std::shared_ptr<const io::Cache> cache_of(const OpenOptions& options) {
  if (options.cache_size && options.cache_dir.empty()) fail<ArgumentError>("cache_size needs a cache_dir.");
  return options.cache_dir.empty() ? nullptr : std::make_shared<io::Cache>(options.cache_dir, options.cache_size);
}

/// All of a Source but its path.
formats::Source settings_of(const OpenOptions& options, const std::shared_ptr<const io::Cache>& cache) {
  check_class_list(options.classes);
  const FileSystemPtr store = options.filesystem ? with_retries(options.filesystem) : io::local_files();
  return {
      .path = {},
      .limits = options.limits,
      .fields = options.fields,
      .layout = options.layout,
      .kinds = kinds_by_stored_name(options),
      .manifest = {options.root, options.suffix, options.separator, options.quoting, options.encoding, options.header},
      .is_image = image::is_image,
      .is_our_dataset = is_our_dataset,
      .file_system = cache ? io::caching_file_system(store, cache, options.limits.sample_bytes) : store};
}

/// `source` has all but the path.
Part open_part(const fs::path& path, formats::Source source) try {
  source.note_entry();
  source.path = io::absolute_in(*source.file_system, path);
  source.name = path.string();
  const std::string start = source.open_file();
  source.start = start;
  const formats::Format& format = format_of(source);
  if (!source.layout.empty() && !format.takes_layout)
    fail<ArgumentError>("A layout is for LMDB that others wrote, and {} is {}.", source.name, format.name);
  if (source.manifest != formats::ManifestOptions() && !format.takes_manifest_options) {
    fail<ArgumentError>("root, suffix, separator, quoting, encoding and header are for a manifest, and {} is {}.",
                        source.name, format.name);
  }
  source.format = format.name;
  return {path, format.open(source)};
} catch (const SampleError& error) {
  fail("Cannot open {}: {}", path.string(), error.what());
} catch (const fs::filesystem_error& error) {
  fail_to("open", path.native(), error.code().value());
}

/// It shares in owning all that it touches, because the caller may stop waiting for it.
struct Opening {
  std::vector<fs::path> patterns;
  formats::Source settings;
  Sources sources{};
  std::vector<Part> parts{};

  void run() {
    // Opening a shard takes several round trips.
    constexpr std::size_t kThreads = 16;
    const FileSystem& file_system = *settings.file_system;
    sources = expand_sources(patterns, file_system);
    for (const fs::path& path : sources.paths) {
      const std::vector<fs::path> shards = shards_in(file_system, path);
      if (shards.empty()) parts.push_back({path, nullptr});
      for (const fs::path& shard : shards) parts.push_back({shard, nullptr});
    }
    settings.is_one_of_several = parts.size() > 1;
    for_each_waiting(
        parts.size(), std::min(kThreads, file_system.traits().most_in_flight),
        [&](std::size_t i) { parts[i] = open_part(parts[i].path, settings); }, [] {});
  }
};

Opened open_quietly(const std::vector<fs::path>& patterns, const OpenOptions& options,
                    const formats::Source& settings) {
  chunks::CachedBlocks::fit_to_memory();
  const auto opening = std::make_shared<Opening>(Opening{patterns, settings});
  formats::Scan& scan = *settings.scan;
  try {
    for_each_waiting(
        1, 1, [opening](std::size_t /*number*/) { opening->run(); },
        [&] {
          if (options.progress) options.progress({.done = scan.entries});
        });
  } catch (...) {
    scan.is_abandoned = true;
    throw;
  }
  std::vector<const formats::Warnings*> warnings;
  for (const Part& part : opening->parts) warnings.push_back(&part.dataset->warnings());
  Opened opened = {join_parts(opening->parts, options, settings.is_read_whole), opening->parts, options.fields,
                   formats::WarningSummary(warnings)};
  if (!opening->sources.warning.empty()) opened.warnings.content.push_back(opening->sources.warning);
  return opened;
}

DatasetPtr open_and_warn(const std::vector<fs::path>& patterns, const OpenOptions& options,
                         const formats::Source& settings) {
  const Opened opened = open_quietly(patterns, options, settings);
  if (!opened.warnings.content.empty()) warn(join_lines(opened.warnings.content));
  if (!opened.warnings.speed.empty() && !settings.is_read_whole) warn(opened.warnings.speed);
  warn_of_earlier();
  return opened.dataset;
}

}  // namespace

DatasetPtr open(const fs::path& source, const OpenOptions& options) { return open(std::vector{source}, options); }

DatasetPtr open(const std::vector<fs::path>& sources, const OpenOptions& options) {
  const std::shared_ptr<const io::Cache> cache = cache_of(options);
  return with_seek_memory(open_and_warn(sources, options, settings_of(options, cache)), options.seek_memory, cache);
}

Opened open_to_inspect(const std::vector<fs::path>& sources, const OpenOptions& options) {
  formats::Source settings = settings_of(options, cache_of(options));
  settings.is_read_whole = true;
  return open_quietly(sources, options, settings);
}

DatasetPtr open_files(const fs::path& folder, StringList names, std::vector<std::int64_t> labels) {
  const formats::Source source = {.path = fs::absolute(folder), .name = folder.string(), .format = "a list of images"};
  return with_seek_memory(formats::folder::open_image_list(source, {std::move(names), std::move(labels)}),
                          OpenOptions().seek_memory, nullptr);
}

DatasetPtr open_to_convert(const std::vector<fs::path>& sources, const OpenOptions& options,
                           const fs::path& destination) {
  formats::Source settings = settings_of(options, cache_of(options));
  settings.is_read_whole = true;
  for (fs::path folder = fs::weakly_canonical(fs::absolute(destination)); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (const FileInfo info = io::local_files()->stat(folder); info.exists())
      settings.folders_of_destination.push_back(info.id);
  }
  return open_and_warn(sources, options, settings);
}

}  // namespace dlfeed
