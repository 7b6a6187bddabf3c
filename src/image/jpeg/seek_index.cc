#include "image/jpeg/seek_index.h"

#include <algorithm>

#include "core/checksum.h"

namespace dlfeed::image::jpeg {
namespace {

constexpr std::uint32_t kIndexVersion = 1;

struct IndexHead {
  std::uint64_t checksum;  // Of all that follows it.
  std::uint32_t version;
  std::uint32_t spacing;
};

std::uint64_t checksum_of_index(Bytes sealed, std::uint64_t file_checksum) {
  return checksum(sealed.subspan(sizeof(IndexHead::checksum)), file_checksum);
}

}  // namespace

SeekIndex SeekIndex::row_starts(const Header& header, Scratch& scratch) const {
  const std::span<SeekPoint> starts = scratch.allocate<SeekPoint>(point_count(header, header.columns()));
  const std::size_t in_row = points_in_row(header, spacing);
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = points[row * in_row];
  return {header.columns(), starts};
}

std::optional<int> spacing_to_store(const Header& header, std::size_t file_bytes) {
  // Closer points would save next to nothing.
  constexpr int kFewestPixels = 32;
  constexpr std::size_t kPercent = 3;
  // The head, the last point, and the container's own entry for the index.
  constexpr std::size_t kFixedBytes = sizeof(IndexHead) + sizeof(SeekPoint) + 16;
  const std::size_t room = std::max(file_bytes * kPercent / 100, kFixedBytes) - kFixedBytes;
  const auto in_row = static_cast<int>(room / sizeof(SeekPoint) / static_cast<std::size_t>(header.rows()));
  if (in_row == 0) return std::nullopt;
  return std::min(std::max(divide_up(header.columns(), in_row), kFewestPixels / header.mcu_width()), header.columns());
}

Bytes seal(const SeekIndex& index, std::uint64_t file_checksum, Scratch& scratch) {
  const std::span<std::byte> sealed = scratch.allocate(sizeof(IndexHead) + index.points.size_bytes());
  store(sealed, 0, IndexHead{0, kIndexVersion, static_cast<std::uint32_t>(index.spacing)});
  copy_bytes(std::as_bytes(index.points), &sealed[sizeof(IndexHead)]);
  store(sealed, 0, checksum_of_index(sealed, file_checksum));
  return sealed;
}

std::optional<SeekIndex> unseal(Bytes sealed, std::uint64_t file_checksum, const Header& header, Scratch& scratch) {
  if (sealed.size() < sizeof(IndexHead)) return std::nullopt;
  const auto head = load<IndexHead>(sealed);
  const auto spacing = static_cast<int>(head.spacing);
  if (head.version != kIndexVersion || spacing < 1 || spacing > header.columns()) return std::nullopt;
  const std::size_t count = SeekIndex::point_count(header, spacing);
  if (sealed.size() != sizeof(IndexHead) + count * sizeof(SeekPoint)) return std::nullopt;
  if (head.checksum != checksum_of_index(sealed, file_checksum)) return std::nullopt;

  // A checksum does not stop one who means harm, so decoding stays within its memory for any points that pass here.
  const std::span<SeekPoint> points = scratch.allocate<SeekPoint>(count);
  copy_bytes(sealed.subspan(sizeof(IndexHead)), points.data());
  if (!std::ranges::is_sorted(points, {}, &SeekPoint::bit) || points.back().bit() > 8 * header.stream.size())
    return std::nullopt;
  return SeekIndex{spacing, points};
}

}  // namespace dlfeed::image::jpeg
