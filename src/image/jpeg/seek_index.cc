#include "image/jpeg/seek_index.h"

#include <algorithm>

#include "image/jpeg/sealed_index.h"

namespace dlfeed::image::jpeg {

SeekIndex SeekIndex::row_starts(const Header& header, Scratch& scratch) const {
  const std::span<SeekPoint> starts = scratch.allocate<SeekPoint>(point_count(header, header.columns()));
  const std::size_t in_row = points_in_row(header, spacing);
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = points[row * in_row];
  return {header.columns(), starts};
}

std::optional<int> spacing_to_store(const Header& header, std::size_t file_bytes) {
  // Closer points would save next to nothing.
  constexpr int kFewestPixels = 32;
  // With the point at the end of the picture.
  constexpr std::size_t kFixedBytes = kIndexHeadBytes + sizeof(SeekPoint);
  const std::size_t room = std::max(largest_index(file_bytes), kFixedBytes) - kFixedBytes;
  const auto in_row = static_cast<int>(room / sizeof(SeekPoint) / static_cast<std::size_t>(header.rows()));
  if (in_row == 0) return std::nullopt;
  return std::min(std::max(divide_up(header.columns(), in_row), kFewestPixels / header.mcu_width()), header.columns());
}

Bytes seal(const SeekIndex& index, std::uint64_t file_checksum, Scratch& scratch) {
  return seal(IndexVersion::kSequential, {static_cast<std::uint32_t>(index.spacing), std::as_bytes(index.points)},
              file_checksum, scratch);
}

std::optional<SeekIndex> unseal(Bytes sealed, std::uint64_t file_checksum, const Header& header, Scratch& scratch) {
  const std::optional<IndexContent> content = unseal(sealed, IndexVersion::kSequential, file_checksum);
  if (!content) return std::nullopt;
  const auto spacing = static_cast<int>(content->spacing);
  if (spacing < 1 || spacing > header.columns()) return std::nullopt;
  const std::size_t count = SeekIndex::point_count(header, spacing);
  if (content->points.size() != count * sizeof(SeekPoint)) return std::nullopt;

  // A checksum does not stop one who means harm, so decoding stays within its memory for any points that pass here.
  const std::span<SeekPoint> points = scratch.allocate<SeekPoint>(count);
  copy_bytes(content->points, points.data());
  if (!std::ranges::is_sorted(points, {}, &SeekPoint::bit) || points.back().bit() > 8 * header.stream.size())
    return std::nullopt;
  return SeekIndex{spacing, points};
}

}  // namespace dlfeed::image::jpeg
