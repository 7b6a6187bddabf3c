#include "chunks/chunked_array.h"

#include <algorithm>

#include "chunks/overlaps.h"
#include "chunks/plain_array.h"
#include "core/fail.h"

namespace dlfeed::chunks {
namespace {

/// Many samples want a larger chunk that they share, and one fetch serves them all.
constexpr std::uint64_t kLargestRepeated = std::uint64_t{128} << 10;

Shape as_shape(std::span<const std::uint64_t> lengths) {
  Shape shape;
  for (const std::uint64_t length : lengths) shape.push_back(static_cast<std::int64_t>(length));
  return shape;
}

}  // namespace

/// The part of a read that lies in one chunk.
struct ChunkedArray::Piece {
  std::uint64_t number;
  /// Counted from the chunk's first.
  Rows rows;
  /// Whether the chunk holds no other rows.
  bool is_whole;
  /// Among the rows that are read.
  std::uint64_t first_row;
  /// Where that row goes.
  std::byte* to = nullptr;
};

std::uint64_t Grid::chunks_in_band() const {
  std::uint64_t count = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) count *= divide_up(shape[axis], chunk[axis]);
  return count;
}

ChunkedArray::ChunkedArray(FilePtr file, const Grid& grid, std::vector<Filter> filters, std::vector<ChunkPlace> places)
    : file_(std::move(file)),
      filters_(std::move(filters)),
      shape_(grid.shape),
      chunk_(grid.chunk),
      element_bytes_(grid.element_bytes),
      row_bytes_(product(std::span(shape_).subspan(1), element_bytes_)),
      slab_bytes_(product(std::span(chunk_).subspan(1), element_bytes_)),
      chunks_in_band_(grid.chunks_in_band()),
      places_(std::move(places)) {}

bool ChunkedArray::is_plain(const ChunkPlace& place) const {
  return (~std::uint64_t{place.skipped} & ((std::uint64_t{1} << filters_.size()) - 1)) == 0;
}

bool ChunkedArray::has(Rows rows) const {
  const std::uint64_t end = ((rows.end() - 1) / chunk_[0] + 1) * chunks_in_band_;
  for (std::uint64_t number = rows.first / chunk_[0] * chunks_in_band_; number < end; ++number) {
    if (places_[number].offset == 0) return false;
  }
  return true;
}

std::optional<std::uint64_t> ChunkedArray::first_row_lost() const {
  for (std::uint64_t number = 0; number < places_.size(); ++number) {
    const ChunkPlace& place = places_[number];
    if (place.offset != 0 && fits(place.offset, is_plain(place) ? chunk_bytes() : place.size, file_->size())) continue;
    const bool starts_inside = is_plain(place) && place.offset != 0 && place.offset < file_->size();
    return number / chunks_in_band_ * chunk_[0] + (starts_inside ? (file_->size() - place.offset) / slab_bytes_ : 0);
  }
  return std::nullopt;
}

template <typename Visit>
void ChunkedArray::for_each_piece(Rows rows, const Visit& visit) const {
  for (std::uint64_t row = rows.first; row < rows.end();) {
    const std::uint64_t band = row / chunk_[0];
    const std::uint64_t band_start = band * chunk_[0];
    const std::uint64_t band_end = std::min<std::uint64_t>(band_start + chunk_[0], shape_[0]);
    const std::uint64_t end = std::min(band_end, rows.end());
    Piece piece = {
        band * chunks_in_band_, {row - band_start, end - row}, row == band_start && end == band_end, row - rows.first};
    for (; piece.number < (band + 1) * chunks_in_band_; ++piece.number) visit(piece);
    row = end;
  }
}

void ChunkedArray::read(Rows rows, std::span<std::byte> into, ReadContext& context) const {
  // Workers that need the same band share its decoding: each passes over a chunk that another is busy with, at first.
  std::vector<Piece> passed_over;
  for_each_piece(rows, [&](Piece piece) {
    piece.to = into.data() + piece.first_row * row_bytes_;
    if (!read_piece(piece, chunks_in_band_ == 1, context)) passed_over.push_back(piece);
  });
  for (const Piece& piece : passed_over) read_piece(piece, true, context);
}

void ChunkedArray::add_requests(Rows rows, ReadRequests& requests) const {
  for_each_piece(rows, [&](const Piece& piece) {
    const ChunkPlace& place = places_[piece.number];
    if (is_plain(place))
      return requests.add(*file_, {place.offset + piece.rows.first * slab_bytes_, piece.rows.count * slab_bytes_});
    request_filtered(piece.number, piece.is_whole, requests);
  });
}

void ChunkedArray::request_filtered(std::uint64_t number, bool is_whole, ReadRequests& requests) const {
  const ChunkPlace& place = places_[number];
  if (!is_whole && cache_.has(number)) return;
  if (is_whole || place.size <= kLargestRepeated) return requests.add(*file_, {place.offset, place.size});
  file_->prefetch({place.offset, place.size});
}

bool ChunkedArray::has_box(const Box& box) const {
  bool has_all = true;
  for_each_overlap(box, as_shape(shape_), as_shape(chunk_),
                   [&](const Overlap& overlap) { has_all = has_all && places_[overlap.number].offset != 0; });
  return has_all;
}

void ChunkedArray::read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const {
  thread_local Scratch scratch;
  const Shape chunk = as_shape(chunk_);
  const Shape from_strides = strides_of(chunk, element_bytes_);
  const Shape to_strides = strides_of(box.size, element_bytes_);
  for_each_overlap(box, as_shape(shape_), chunk, [&](const Overlap& overlap) {
    const ChunkPlace& place = places_[overlap.number];
    std::byte* const to = &into[offset_of(overlap.in_box, to_strides)];
    check_size_if_plain(place);
    if (is_plain(place))
      return PlainArray{*file_, place.offset, chunk, element_bytes_}.read(overlap.in_chunk, to, to_strides, context);
    scratch.reset();
    const CachedBlocks::Block decoded = cached(overlap.number, /*wait=*/true, scratch, context);
    StridedCopy(element_bytes_, overlap.in_chunk.size, from_strides, to_strides)(
        decoded->data() + offset_of(overlap.in_chunk.start, from_strides), to);
  });
}

void ChunkedArray::locate_box(const Box& box, ReadRequests& requests) const {
  const Shape chunk = as_shape(chunk_);
  for_each_overlap(box, as_shape(shape_), chunk, [&](const Overlap& overlap) {
    const ChunkPlace& place = places_[overlap.number];
    if (place.offset == 0) return;
    if (is_plain(place))
      return PlainArray{*file_, place.offset, chunk, element_bytes_}.add_requests(overlap.in_chunk, requests);
    request_filtered(overlap.number, /*is_whole=*/false, requests);
  });
}

void ChunkedArray::prefetch_if_remote(Rows rows) const {
  if (!file_->traits().is_remote) return;
  for_each_piece(rows, [&](const Piece& piece) {
    const ChunkPlace& place = places_[piece.number];
    if (place.offset == 0 || cache_.has(piece.number)) return;
    file_->prefetch(is_plain(place)
                        ? Extent{place.offset + piece.rows.first * slab_bytes_, piece.rows.count * slab_bytes_}
                        : Extent{place.offset, place.size});
  });
}

bool ChunkedArray::read_piece(const Piece& piece, bool wait, ReadContext& context) const {
  // Not the sample's scratch, which would grow by a whole band.
  thread_local Scratch scratch;
  const ChunkPlace& place = places_[piece.number];
  const std::uint64_t start = piece.rows.first * slab_bytes_;
  const std::uint64_t size = piece.rows.count * slab_bytes_;
  const bool is_in_order = chunks_in_band_ == 1 && slab_bytes_ == row_bytes_;
  check_size_if_plain(place);
  if (is_plain(place) && is_in_order) {
    fetch(place.offset + start, {piece.to, size}, context);
    return true;
  }

  scratch.reset();
  if (is_plain(place)) {
    const std::span<std::byte> slabs = scratch.allocate(size);
    fetch(place.offset + start, slabs, context);
    scatter(piece, slabs.data());
  } else if (is_in_order && size == chunk_bytes()) {
    decode(place, {piece.to, size}, scratch, context);
  } else if (piece.is_whole) {
    const std::span<std::byte> chunk = scratch.allocate(chunk_bytes());
    decode(place, chunk, scratch, context);
    scatter(piece, chunk.data());
  } else {
    const CachedBlocks::Block chunk = cached(piece.number, wait, scratch, context);
    if (!chunk) return false;
    scatter(piece, chunk->data() + start);
  }
  return true;
}

void ChunkedArray::check_size_if_plain(const ChunkPlace& place) const {
  if (!filters_.empty() && is_plain(place) && place.size != chunk_bytes())
    fail<SampleError>("A chunk is corrupt: it holds {} bytes, and should hold {}.", place.size, chunk_bytes());
}

CachedBlocks::Block ChunkedArray::cached(std::uint64_t number, bool wait, Scratch& scratch,
                                         ReadContext& context) const {
  const auto load = [&] {
    std::vector<std::byte> decoded(chunk_bytes());
    decode(places_[number], decoded, scratch, context);
    return decoded;
  };
  return cache_.get(number, wait, load, context.io);
}

void ChunkedArray::fetch(std::uint64_t offset, std::span<std::byte> into, ReadContext& context) const {
  if (!fits(offset, into.size(), file_->size()))
    fail<SampleError>("Its data lies beyond the end of {}, which is truncated or corrupt.", file_->path());
  file_->read(offset, into, context.io);
  context.bytes_read += into.size();
}

void ChunkedArray::decode(const ChunkPlace& place, std::span<std::byte> chunk, Scratch& scratch,
                          ReadContext& context) const {
  // No filter makes data this much longer, and the size is the index's word alone.
  if (place.size > 8 * chunk.size() + 65536)
    fail<SampleError>("A chunk is corrupt: it is stored in {} bytes, and should hold {}.", place.size, chunk.size());
  const std::span<std::byte> stored = scratch.allocate(place.size);
  fetch(place.offset, stored, context);
  undo_filters(filters_, place.skipped, stored, chunk, scratch);
}

void ChunkedArray::scatter(const Piece& piece, const std::byte* from) const {
  StridedCopy copy(element_bytes_);
  const auto add_axis = [&](std::uint64_t length, std::uint64_t from_step, std::uint64_t to_step) {
    copy.add_outer(
        {static_cast<std::int64_t>(length), static_cast<std::int64_t>(from_step), static_cast<std::int64_t>(to_step)});
  };
  std::byte* to = piece.to;
  std::uint64_t from_stride = element_bytes_;
  std::uint64_t to_stride = element_bytes_;
  std::uint64_t place_in_band = piece.number % chunks_in_band_;
  for (std::size_t axis = shape_.size() - 1; axis > 0; --axis) {
    const std::uint64_t across = divide_up(shape_[axis], chunk_[axis]);
    const std::uint64_t start = place_in_band % across * chunk_[axis];
    place_in_band /= across;
    // A chunk at the edge is stored whole.
    add_axis(std::min<std::uint64_t>(chunk_[axis], shape_[axis] - start), from_stride, to_stride);
    to += start * to_stride;
    from_stride *= chunk_[axis];
    to_stride *= shape_[axis];
  }
  add_axis(piece.rows.count, from_stride, to_stride);
  copy(from, to);
}

}  // namespace dlfeed::chunks
