#include "io/indexed_source.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {

// An index, and the tar or other file that it is for. It is taken to be checked, as a forgery's would be.
bool source_index(Bytes input) {
  const auto parts = parts_of(input, 2);
  const std::filesystem::path path = put_file("indexed", parts[1]);
  const BlindChecksums blind;
  std::optional<io::SourceIndex> stored = io::SourceIndex::unpack(parts[0], kLimits);
  if (!stored) return false;
  if (stored->file && stored->file->info.size == parts[1].size()) stored->file->info = local_file_system()->stat(path);
  return reads_whole(path, "", nullptr,
                     std::make_shared<io::IndexedSource>(local_file_system(), path, std::move(stored),
                                                         io::IndexedSource::Recording::kNothing));
}

}  // namespace dlfeed::fuzz
