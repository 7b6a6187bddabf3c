#include "image/jpeg/sealed_index.h"

#include <algorithm>

#include "core/checksum.h"

namespace dlfeed::image::jpeg {
namespace {

struct IndexHead {
  std::uint64_t checksum;  // Of all that follows it.
  IndexVersion version;
  std::uint32_t spacing;
};
static_assert(sizeof(IndexHead) == kIndexHeadBytes);

std::uint64_t checksum_of_index(Bytes sealed, std::uint64_t file_checksum) {
  return checksum(sealed.subspan(sizeof(IndexHead::checksum)), file_checksum);
}

}  // namespace

std::size_t largest_index(std::size_t file_bytes) {
  constexpr std::size_t kPercent = 3;
  constexpr std::size_t kContainersEntryBytes = 16;
  return std::max(file_bytes * kPercent / 100, kContainersEntryBytes) - kContainersEntryBytes;
}

Bytes seal(IndexVersion version, const IndexContent& content, std::uint64_t file_checksum, Scratch& scratch) {
  const std::span<std::byte> sealed = scratch.allocate(sizeof(IndexHead) + content.points.size());
  store(sealed, 0, IndexHead{0, version, content.spacing});
  copy_bytes(content.points, sealed.data() + sizeof(IndexHead));
  store(sealed, 0, checksum_of_index(sealed, file_checksum));
  return sealed;
}

std::optional<IndexContent> unseal(Bytes sealed, IndexVersion version, std::uint64_t file_checksum) {
  if (sealed.size() < sizeof(IndexHead)) return std::nullopt;
  const auto head = load<IndexHead>(sealed);
  if (head.version != version || head.checksum != checksum_of_index(sealed, file_checksum)) return std::nullopt;
  return IndexContent{head.spacing, sealed.subspan(sizeof(IndexHead))};
}

}  // namespace dlfeed::image::jpeg
