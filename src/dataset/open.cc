#include "dataset/open.h"

#include "chunks/cached_blocks.h"
#include "core/fail.h"
#include "core/memory_share.h"
#include "core/text.h"
#include "core/threads.h"
#include "dataset/classes.h"
#include "dataset/field_view.h"
#include "dataset/format_list.h"
#include "dataset/index_files.h"
#include "dataset/join.h"
#include "dataset/open_part.h"
#include "dataset/seek_memory.h"
#include "dataset/shards.h"
#include "dataset/sources.h"
#include "dlfeed/from_table.h"
#include "formats/detection/format.h"
#include "formats/folder/image_list.h"
#include "image/decode.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

PartSettings settings_of(const std::vector<fs::path>& sources, const OpenOptions& options) {
  if (options.cache_size && options.cache_dir.empty()) fail<ArgumentError>("cache_size needs a cache_dir.");
  if (io::is_url(options.cache_dir.native())) fail<ArgumentError>("cache_dir must be a local folder.");
  check_class_list(options.classes);
  const Store store(sources, options);
  return {.store = store,
          .source = {.path = {},
                     .limits = options.limits,
                     .fields = options.fields,
                     .layout = options.layout,
                     .kinds = kinds_by_stored_name(options),
                     .manifest = {store.root, options.suffix, options.separator, options.quoting, options.encoding,
                                  options.header},
                     .split = options.split,
                     .dtype = options.dtype,
                     .is_image = image::is_image,
                     .image_size = size_in_header,
                     .is_our_dataset = is_our_dataset},
          .cache_space = options.cache_dir.empty()
                             ? nullptr
                             : std::make_shared<io::CacheSpace>(options.cache_dir, options.cache_size)};
}

/// It shares in owning all that it touches, because the caller may stop waiting for it.
struct Opening {
  PartSettings settings;
  Sources sources{};
  std::vector<OpenedPart> parts{};
  /// The folders whose contents were opened in their place. They may have warnings.
  std::vector<formats::StoredPtr> containers{};

  void run() {
    // Opening a shard takes several round trips.
    const FileSystem& store = *settings.store.files;
    const std::size_t threads =
        std::min<std::size_t>(store.traits().is_remote ? 32 : 16, store.traits().most_in_flight);
    sources = expand_sources(settings.store.sources, store);
    std::vector<std::vector<fs::path>> shards(sources.paths.size());
    for_each_waiting(
        shards.size(), threads, [&](std::size_t i) { shards[i] = shards_in(store, sources.paths[i]); }, [] {});
    std::vector<fs::path> paths;
    for (std::size_t i = 0; i < shards.size(); ++i) {
      if (shards[i].empty()) paths.push_back(sources.paths[i]);
      paths.insert(paths.end(), shards[i].begin(), shards[i].end());
    }
    parts = open_all(paths, threads);
  }

  std::vector<OpenedPart> open_all(const std::vector<fs::path>& paths, std::size_t threads) {
    if (settings.writes_index) check_index_paths(paths);
    settings.source.is_one_of_several |= paths.size() > 1;
    std::vector<OpenedPart> opened(paths.size());
    for_each_waiting(
        paths.size(), threads, [&](std::size_t i) { opened[i] = open_part(paths[i], settings); }, [] {});
    settings.source.split.clear();
    std::vector<OpenedPart> all;
    for (OpenedPart& each : opened) {
      std::vector<fs::path> inside;
      for (const std::string& name : each.part.dataset->traits().parts_inside) inside.push_back(each.part.path / name);
      if (inside.empty()) {
        all.push_back(std::move(each));
        continue;
      }
      containers.push_back(each.part.dataset);
      std::ranges::move(open_all(inside, threads), std::back_inserter(all));
    }
    return all;
  }

  void check_index_paths(const std::vector<fs::path>& paths) const {
    std::map<std::string, std::string> sources_by_index;
    for (const fs::path& path : paths) {
      const std::string source = identity_of(path, *settings.store.files);
      const auto [index, is_new] = sources_by_index.emplace(index_path_of(source, settings.store), source);
      check_index_path(index->first, source);
      if (index->second != source)
        fail<ArgumentError>("{} and {} would both have the index {}.", index->second, source, index->first);
    }
  }
};

std::shared_ptr<const Opening> open_parts(const PartSettings& settings, const OpenOptions& options) {
  chunks::BlockCache::fit_to_memory();
  fit_tables_to_memory();
  auto opening = std::make_shared<Opening>(Opening{settings});
  formats::Scan& scan = *settings.source.scan;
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
  return opening;
}

Opened join_opened(const Opening& opening, const OpenOptions& options) {
  std::vector<Part> parts;
  std::vector<const formats::Warnings*> warnings;
  std::vector<std::string> index_problems;
  warnings.reserve(opening.containers.size() + opening.parts.size());
  for (const formats::StoredPtr& container : opening.containers) warnings.push_back(&container->warnings());
  for (const OpenedPart& opened : opening.parts) {
    parts.push_back(opened.part);
    warnings.push_back(&opened.part.dataset->warnings());
    if (!opened.index_problem.empty()) index_problems.push_back(opened.index_problem);
  }
  Opened joined = {with_roles(join_parts(parts, options, opening.settings.source.is_read_whole), options.roles), parts,
                   options.fields, formats::WarningSummary(warnings)};
  std::vector<std::string>& content = joined.warnings.content;
  if (!opening.sources.warning.empty()) content.push_back(opening.sources.warning);
  if (!index_problems.empty()) content.push_back(index_problems[0]);
  if (index_problems.size() > 1)
    content.back() += fmt::format(" {} more shard(s) fare alike.", index_problems.size() - 1);
  return joined;
}

DatasetPtr join_and_warn(const Opening& opening, const OpenOptions& options) {
  const Opened opened = join_opened(opening, options);
  if (!opened.warnings.content.empty()) warn(join_lines(opened.warnings.content));
  if (!opened.warnings.speed.empty() && !opening.settings.source.is_read_whole) warn(opened.warnings.speed);
  warn_of_earlier();
  return opened.dataset;
}

}  // namespace

formats::ImageSize size_in_header(Bytes file, bool follows_exif, const Limits& limits) {
  const auto [height, width] = image::Encoded(file, limits).shown_size(follows_exif);
  return {height, width};
}

DatasetPtr open(const fs::path& source, const OpenOptions& options) { return open(std::vector{source}, options); }

DatasetPtr open(const std::vector<fs::path>& sources, const OpenOptions& options) {
  const std::shared_ptr<const Opening> opening = open_parts(settings_of(sources, options), options);
  return with_seek_memory(join_and_warn(*opening, options), options.seek_memory, opening->parts[0].cache);
}

Opened open_to_inspect(const std::vector<fs::path>& sources, const OpenOptions& options) {
  PartSettings settings = settings_of(sources, options);
  settings.source.is_read_whole = true;
  return join_opened(*open_parts(settings, options), options);
}

std::vector<WrittenIndex> write_indexes(const std::vector<fs::path>& sources, const OpenOptions& options) {
  PartSettings settings = settings_of(sources, options);
  settings.writes_index = options.storage_options;
  const std::shared_ptr<const Opening> opening = open_parts(settings, options);
  if (!opening->sources.warning.empty()) warn(opening->sources.warning);
  std::vector<WrittenIndex> written;
  for (const OpenedPart& opened : opening->parts)
    written.push_back({opened.index_path, opened.part.dataset->size(), opened.index_bytes});
  return written;
}

DatasetPtr open_files(const fs::path& folder, StringList names, std::vector<std::int64_t> labels) {
  const formats::Source source = {.path = fs::absolute(folder), .name = folder.string(), .format = "a list of images"};
  return with_seek_memory(formats::folder::open_image_list(source, {std::move(names), std::move(labels)}),
                          OpenOptions().seek_memory, nullptr);
}

DatasetPtr open_coco_text(std::string_view json, const OpenOptions& options) {
  Opening opening = {settings_of({}, options)};
  formats::Source source = opening.settings.source;
  source.name = "CocoDetection";
  source.path = fs::current_path() / "annotations.json";
  source.is_read_whole = true;  // A missing file is an error only when it is read.
  opening.parts.push_back({{source.name, formats::detection::open_coco_text(source, json)}});
  return with_seek_memory(join_and_warn(opening, options), options.seek_memory, nullptr);
}

DatasetPtr open_in_memory(formats::arrow::MemoryTable table, const OpenOptions& options) try {
  Opening opening = {settings_of({}, options)};
  formats::Source source = opening.settings.source;
  const fs::path& root = source.manifest.root;
  source.name = "The table";
  source.format = "a table in memory";
  source.file_system = opening.settings.store.files;
  // Its files count from the folder that this path is in.
  source.path = (io::is_url(root.native()) ? root : fs::current_path()) / "table";
  opening.parts.push_back({{source.name, formats::arrow::open_in_memory(source, std::move(table))}});
  return with_seek_memory(join_and_warn(opening, options), options.seek_memory, nullptr);
} catch (const SampleError& error) {
  fail<ArgumentError>("Cannot read the table: {}", error.what());
}

DatasetPtr from_table(ArrowArrayStream* stream, const OpenOptions& options) try {
  if (stream == nullptr || stream->release == nullptr)
    fail<ArgumentError>("The table's stream is null, or has been released.");
  const std::shared_ptr<ArrowArrayStream> released(stream, [](ArrowArrayStream* read) { read->release(read); });
  return open_in_memory(formats::arrow::MemoryTable::from_stream(*stream, options.limits), options);
} catch (const SampleError& error) {
  fail<ArgumentError>("Cannot read the table: {}", error.what());
}

DatasetPtr open_to_convert(const std::vector<fs::path>& sources, const OpenOptions& options,
                           const fs::path& destination) {
  PartSettings settings = settings_of(sources, options);
  settings.source.is_read_whole = true;
  for (fs::path folder = fs::weakly_canonical(fs::absolute(destination)); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (const FileInfo info = io::local_files()->stat(folder); info.exists())
      settings.source.folders_of_destination.push_back(info.id);
  }
  return join_and_warn(*open_parts(settings, options), options);
}

}  // namespace dlfeed
