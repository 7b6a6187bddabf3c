#include "dataset/open_part.h"

#include "core/components.h"
#include "core/fail.h"
#include "dataset/format_list.h"
#include "dataset/image_metadata.h"
#include "dataset/index_files.h"
#include "formats/lmdb/layout.h"
#include "formats/zarr/format.h"
#include "io/caching.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;
using Recording = io::IndexedSource::Recording;

/// A web server, or a bucket that may not be listed, may know nothing of a folder but the files in it.
fs::path findable_path(const fs::path& path, const FileSystem& store) {
  if (!store.traits().is_remote) return path;
  try {
    if (store.stat(path).exists()) return path;
  } catch (const IoError& error) {
    if (error.code() != EACCES) throw;
  }
  const auto has_file = [&](std::string_view name) {
    return io::type_or_missing(store, path / name) == FileType::kFile;
  };
  if (has_file(formats::lmdb::kDataFile)) return path / formats::lmdb::kDataFile;
  if (path.has_extension() && path.extension() != ".zarr") return path;
  const auto* const of_zarr = std::ranges::find_if(formats::zarr::kMetadataFiles, has_file);
  return of_zarr != formats::zarr::kMetadataFiles.end() ? path / *of_zarr : path;
}

/// Null where there is no index to use or to make.
std::shared_ptr<io::IndexedSource> indexed_source(const FileSystemPtr& store, const std::string& identity,
                                                  const PartSettings& settings, OpenedPart& opened) {
  if (settings.writes_index) return std::make_shared<io::IndexedSource>(store, identity, std::nullopt, Recording::kAll);
  const Limits& limits = settings.source.limits;
  std::optional<io::SourceIndex> stored = read_index(opened.index_path, settings.store, limits, opened.index_problem);
  if (stored) return std::make_shared<io::IndexedSource>(store, identity, std::move(stored), Recording::kNothing);
  // For a mount, the pages and the listings in the cache do as well.
  if (!opened.cache || !store->traits().is_remote) return nullptr;
  opened.index_path.clear();
  return std::make_shared<io::IndexedSource>(store, identity, cached_index(*opened.cache, limits),
                                             Recording::kAllButReads);
}

formats::StoredPtr open_in_its_format(formats::Source source) {
  const std::string start = source.open_file();
  source.start = start;
  const formats::Format& format = format_of(source);
  if (!source.layout.empty() && !format.takes_layout)
    fail<ArgumentError>("A layout is for LMDB that others wrote, COCO and YOLO, and {} is {}.", source.name,
                        format.name);
  const formats::ManifestOptions& given = source.manifest;
  const formats::ManifestOptions taken =
      format.takes_root ? formats::ManifestOptions{given.root, given.suffix} : formats::ManifestOptions();
  if (given != taken && !format.takes_dialect) {
    fail<ArgumentError>("{}separator, quoting, encoding and header are for a manifest, and {} is {}.",
                        format.takes_root ? "" : "root, suffix, ", source.name, format.name);
  }
  if (!source.split.empty() && !format.takes_split)
    fail<ArgumentError>("A split is chosen from a folder that has several, and {} is {}.", source.name, format.name);
  source.format = format.name;
  formats::StoredPtr dataset = format.open(source);
  const std::string& metadata_file = dataset->traits().metadata_file;
  if (metadata_file.empty()) return dataset;

  formats::Source metadata = source;
  metadata.path /= metadata_file;
  metadata.name = fs::path(source.name) / metadata_file;
  metadata.split.clear();
  metadata.index = nullptr;
  metadata.is_image_metadata = true;
  try {
    return with_metadata(dataset, open_in_its_format(metadata), source);
  } catch (const SampleError& error) {
    fail("Cannot open {}: {}", metadata.name, error.what());
  }
}

}  // namespace

std::string identity_of(const fs::path& path, const FileSystem& store) {
  if (io::is_url(path.native())) return io::normal_url(path.native());
  const fs::path absolute = io::absolute_in(store, path);
  // Only the end is made normal, because ".." after a link is not the folder before that.
  const bool ends_in_dots = absolute.filename() == "." || absolute.filename() == "..";
  return ((ends_in_dots ? absolute.lexically_normal() : absolute) / "").parent_path();
}

OpenedPart open_part(const fs::path& path, const PartSettings& settings) try {
  formats::Source source = settings.source;
  source.note_entry();
  source.name = path.string();
  source.file_system = settings.store.files;
  source.path = findable_path(io::absolute_in(*source.file_system, path), *source.file_system);
  const std::string identity = identity_of(path, *source.file_system);
  OpenedPart opened = {.part = {path, nullptr}, .index_path = index_path_of(identity, settings.store)};
  if (settings.cache_space) {
    opened.cache = std::make_shared<io::Cache>(settings.cache_space, identity);
    source.file_system = io::caching_file_system(source.file_system, opened.cache, source.limits.sample_bytes);
  }
  const std::shared_ptr<io::IndexedSource> indexed = indexed_source(source.file_system, identity, settings, opened);
  if (indexed) source.file_system = source.index = indexed;
  opened.part.dataset = open_in_its_format(std::move(source));
  if (!indexed) return opened;

  if (indexed->was_stale() && !opened.index_path.empty()) {
    opened.index_problem = fmt::format(
        "The index {} does not fit its source, and is ignored. `dl-convert --index` makes it anew.", opened.index_path);
  }
  const std::optional<io::SourceIndex> grown = indexed->finish();
  if (settings.writes_index) {
    opened.index_bytes = write_index(opened.index_path, grown.value_or(io::SourceIndex()), *settings.writes_index);
  } else if (grown) {
    cache_index(*opened.cache, *grown);
  }
  return opened;
} catch (const SampleError& error) {
  fail("Cannot open {}: {}", path.string(), error.what());
} catch (const MissingComponent& error) {
  fail("Cannot open {}: {}", path.string(), error.what());
} catch (const fs::filesystem_error& error) {
  fail_to("open", path.native(), error.code().value());
}

}  // namespace dlfeed
