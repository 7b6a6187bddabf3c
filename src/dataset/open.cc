#include "dataset/open.h"

#include "core/fail.h"
#include "core/threads.h"
#include "dataset/concat.h"
#include "dataset/field_view.h"
#include "dataset/format_list.h"
#include "dataset/seek_memory.h"
#include "dataset/shards.h"
#include "dataset/sources.h"
#include "formats/folder/file_list.h"
#include "image/decode.h"
#include "io/cache.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kStartBytes = 4096;

/// `source` has all but the path.
Part open_part(const fs::path& path, formats::Source source) try {
  source.note_entry();
  source.path = fs::absolute(path);
  source.name = path.string();
  if (!fs::is_directory(source.path)) source.file.emplace(source.path, source.cache);
  const std::string start = source.file ? source.file->read_text({0, std::min(source.file->size(), kStartBytes)}) : "";
  source.start = start;
  const formats::Format& format = format_of(source);
  if (!source.layout.empty() && !format.has_layouts)
    fail<ArgumentError>("A layout is for LMDB that others wrote, and {} is {}.", source.name, format.name);
  source.format = format.name;
  return {path, format.open(source)};
} catch (const SampleError& error) {
  fail("Cannot open {}: {}", path.string(), error.what());
} catch (const fs::filesystem_error& error) {
  fail<IoError>("Cannot open {}: {}.", path.string(), error.code().message());
}

DatasetPtr with_fields(const Part& part, const std::vector<FieldChoice>& fields) try {
  if (part.dataset->schema().fields.empty()) return part.dataset;
  return choose_fields(part.dataset, fields.empty() ? default_fields(part.dataset->schema()) : fields);
} catch (const ArgumentError& error) {
  fail<ArgumentError>("{}: {}", part.path.string(), error.what());
}

void warn_once(const std::vector<Part>& parts, std::string formats::Warnings::*kind) {
  for (const Part& part : parts) {
    const std::string& warning = static_cast<const formats::StoredDataset&>(*part.dataset).warnings().*kind;
    if (!warning.empty()) return warn(warning);
  }
}

/// It shares in owning all that it touches, because the caller may stop waiting for it.
struct Opening {
  std::vector<fs::path> sources;
  formats::Source settings;
  std::vector<Part> parts{};

  void run() {
    // Opening a shard takes several round trips.
    constexpr std::size_t kThreads = 16;
    for (const fs::path& path : expand_sources(sources)) {
      const std::vector<fs::path> shards = shards_in(path);
      if (shards.empty()) parts.push_back({path, nullptr});
      for (const fs::path& shard : shards) parts.push_back({shard, nullptr});
    }
    settings.has_fellows = parts.size() > 1;
    for_each_waiting(
        parts.size(), kThreads, [&](std::size_t i) { parts[i] = open_part(parts[i].path, settings); }, [] {});
  }
};

std::shared_ptr<const io::Cache> open_cache(const OpenOptions& options) {
  if (options.cache_size && options.cache_dir.empty()) fail<ArgumentError>("cache_size needs a cache_dir.");
  return options.cache_dir.empty() ? nullptr : std::make_shared<io::Cache>(options.cache_dir, options.cache_size);
}

std::vector<Part> open_parts(const std::vector<fs::path>& sources, const OpenOptions& options, bool is_read_whole,
                             const std::shared_ptr<const io::Cache>& cache) {
  const auto opening = std::make_shared<Opening>(Opening{sources,
                                                         {.path = {},
                                                          .limits = options.limits,
                                                          .fields = options.fields,
                                                          .layout = options.layout,
                                                          .is_read_whole = is_read_whole,
                                                          .is_image = image::is_image,
                                                          .cache = cache}});
  formats::Scan& scan = *opening->settings.scan;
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
  return std::move(opening->parts);
}

DatasetPtr join(const std::vector<Part>& parts, const OpenOptions& options) {
  std::vector<DatasetPtr> datasets;
  std::vector<std::string> names;
  for (const Part& part : gather_shards(parts)) {
    datasets.push_back(with_fields(part, options.fields));
    names.push_back(part.path);
  }
  return concat(std::move(datasets), names);
}

DatasetPtr open_all(const std::vector<fs::path>& sources, const OpenOptions& options, bool is_read_whole) {
  const std::shared_ptr<const io::Cache> cache = open_cache(options);
  const std::vector<Part> parts = open_parts(sources, options, is_read_whole, cache);
  DatasetPtr all = join(parts, options);
  warn_once(parts, &formats::Warnings::content);
  if (!is_read_whole) warn_once(parts, &formats::Warnings::speed);
  warn_of_earlier();
  return is_read_whole ? all : with_seek_memory(std::move(all), options.seek_memory, cache);
}

}  // namespace

DatasetPtr open(const fs::path& source, const OpenOptions& options) { return open_all({source}, options, false); }

DatasetPtr open(const std::vector<fs::path>& sources, const OpenOptions& options) {
  return open_all(sources, options, false);
}

Opened open_to_inspect(const std::vector<fs::path>& sources, const OpenOptions& options) {
  std::vector<Part> parts = open_parts(sources, options, true, open_cache(options));
  return {join(parts, options), std::move(parts), options.fields};
}

DatasetPtr open_files(const fs::path& folder, StringList names, std::vector<std::int64_t> labels) {
  const formats::Source source = {.path = fs::absolute(folder), .name = folder.string(), .format = "a list of images"};
  return with_seek_memory(formats::folder::open_file_list(source, {std::move(names), std::move(labels)}),
                          OpenOptions().seek_memory, nullptr);
}

DatasetPtr open_to_read_whole(const std::vector<fs::path>& sources, const OpenOptions& options) {
  return open_all(sources, options, true);
}

}  // namespace dlfeed
