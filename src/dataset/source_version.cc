#include "dataset/source_version.h"

#include "core/checksum.h"
#include "core/text.h"

namespace dlfeed {

std::uint64_t source_version(const Dataset& dataset) {
  constexpr std::uint64_t kMostBytesHashed = std::uint64_t{64} << 20;
  const std::vector<StoredPart> parts = dataset.stored_parts();
  std::uint64_t unhashed_bytes = 0;
  for (const StoredPart& part : parts) unhashed_bytes += part.unhashed_file != nullptr ? part.unhashed_file->size() : 0;

  std::uint64_t version = checksum(bytes_of(join_lines(dataset.schema().classes)), dataset.size());
  for (const Field& field : dataset.schema().fields) version = checksum(bytes_of(field.name), version);
  for (const StoredPart& part : parts) {
    const RandomAccessFile* file = part.unhashed_file;
    if (file != nullptr && unhashed_bytes > kMostBytesHashed) {
      const FileInfo& info = file->info();
      const std::uint64_t mark = info.modified != 0 ? static_cast<std::uint64_t>(info.modified) : info.tag;
      version = chain_checksum(version, chain_checksum(file->size(), mark));
      continue;
    }
    // The fingerprint also sees other files that this one links to.
    version = chain_checksum(version, part.dataset->fingerprint());
    if (file != nullptr) version = checksum(bytes_of(file->read_text({0, file->size()})), version);
  }
  return version;
}

}  // namespace dlfeed
