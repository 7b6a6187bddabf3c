#include "dataset/index_files.h"

#include "core/fail.h"
#include "core/limit_checks.h"
#include "io/atomic_output.h"
#include "io/files.h"
#include "io/output_file.h"
#include "io/remote/stores.h"

namespace dlfeed {
namespace {

constexpr std::string_view kIndexInCache = "index";

/// A low limit that is meant for samples does not refuse an index.
Limits limits_for_index(const Limits& limits) { return widest(limits, {}); }

}  // namespace

std::string index_path_of(const std::string& source, const Store& store) {
  if (!store.index_dir.empty()) return (store.index_dir / source.substr(source.rfind('/') + 1)).concat(kIndexExtension);
  if (source.empty() || (io::is_url(source) && io::Url(source).path.empty())) return "";
  return std::string(source).append(kIndexExtension);
}

std::optional<io::SourceIndex> read_index(const std::string& path, const Store& store, const Limits& limits,
                                          std::string& problem) try {
  const FileSystem& files = store.index_dir.empty() || io::is_url(path) ? *store.files : *io::local_files();
  // On a remote store, one request tells whether it is there and also brings it.
  if (path.empty() || (!files.traits().is_remote && files.stat(path).type != FileType::kFile))
    fail_to("read", path, ENOENT);
  Scratch scratch;
  const Bytes packed = WholeFile{&files, path, limits_for_index(limits).sample_bytes}.read(scratch);
  std::optional<io::SourceIndex> index = io::SourceIndex::unpack(packed, limits_for_index(limits));
  if (!index) problem = fmt::format("The index {} is corrupt, or from a later dlfeed. It is ignored.", path);
  return index;
} catch (const Error& error) {
  if (!store.index_dir.empty()) problem = fmt::format("{} The source is opened without an index.", error.what());
  return std::nullopt;
}

void check_index_path(const std::string& path, const std::string& source) {
  if (path.empty() || (io::is_url(path) && io::scheme_of(path) != "s3"))
    fail<ArgumentError>("The index of {} can be written only to a local folder or to S3. Name one with --index-dir.",
                        source);
}

std::uint64_t write_index(const std::string& path, const io::SourceIndex& index, const StorageOptions& options) {
  const std::string packed = index.pack();
  if (io::is_url(path)) {
    io::put_in_s3(path, bytes_of(packed), options);
    return packed.size();
  }
  io::AtomicOutput output(std::filesystem::absolute(path));
  io::OutputFile file(output.temporary_path());
  file.write(bytes_of(packed));
  file.close();
  return output.publish(/*overwrite=*/true, [](const auto& /*old*/) { return std::vector<std::filesystem::path>(); });
}

std::optional<io::SourceIndex> cached_index(const io::Cache& cache, const Limits& limits) {
  Scratch scratch;
  const std::optional<Bytes> packed = cache.get(kIndexInCache, 0, limits_for_index(limits).sample_bytes,
                                                [&](std::size_t bytes) { return scratch.allocate(bytes); });
  return packed ? io::SourceIndex::unpack(*packed, limits_for_index(limits)) : std::nullopt;
}

void cache_index(const io::Cache& cache, const io::SourceIndex& index) {
  cache.space().drop(cache.path_for(kIndexInCache));
  cache.put(kIndexInCache, 0, bytes_of(index.pack()));
}

}  // namespace dlfeed
