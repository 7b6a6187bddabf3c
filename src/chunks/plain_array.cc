#include "chunks/plain_array.h"

#include "core/fail.h"

namespace dlfeed::chunks {
namespace {

/// Calls `visit` with each part of the box that is one read, and with the extent of that in the file.
template <typename Visit>
void for_each_read(const PlainArray& array, const Box& box, const Shape& strides, const Visit& visit) {
  // A read with gaps passes through the scratch memory, which should stay in the CPU's cache.
  constexpr std::int64_t kLargestWithGaps = std::int64_t{256} << 10;
  const StorageTraits& traits = array.file.traits();
  const std::int64_t largest = traits.is_remote ? static_cast<std::int64_t>(traits.largest_merged) : kLargestWithGaps;
  // From the innermost axis outwards, a read takes in all that it can.
  Shape tile = box.size;
  auto span = static_cast<std::int64_t>(array.element_bytes);
  bool has_gaps = false;
  bool is_full = false;
  for (std::size_t axis = tile.size(); axis-- > 0;) {
    const std::int64_t gap = strides[axis] - span;
    has_gaps = has_gaps || (gap != 0 && tile[axis] > 1);
    if (is_full || gap > static_cast<std::int64_t>(traits.widest_gap)) tile[axis] = 1;
    if (has_gaps) tile[axis] = std::clamp<std::int64_t>(largest / strides[axis], 1, tile[axis]);
    is_full = is_full || tile[axis] < box.size[axis];
    span += (tile[axis] - 1) * strides[axis];
  }
  const std::uint64_t start = array.offset + offset_of(box.start, strides);
  for_each_tile(whole_box(box.size), tile, [&](const Box& part) {
    Extent extent = {start + offset_of(part.start, strides), array.element_bytes};
    for (std::size_t axis = 0; axis < tile.size(); ++axis) extent.size += (part.size[axis] - 1) * strides[axis];
    visit(part, extent);
  });
}

bool is_dense(const Shape& size, const Shape& strides, std::size_t element_bytes) {
  auto bytes = static_cast<std::int64_t>(element_bytes);
  for (std::size_t axis = size.size(); axis-- > 0; bytes *= size[axis]) {
    if (size[axis] != 1 && strides[axis] != bytes) return false;
  }
  return true;
}

}  // namespace

void PlainArray::read(const Box& box, std::byte* to, const Shape& to_strides, ReadContext& context) const {
  // Not the sample's scratch, which would grow by all the gaps.
  thread_local Scratch scratch;
  const Shape strides = strides_of(shape, element_bytes);
  for_each_read(*this, box, strides, [&](const Box& part, Extent extent) {
    if (!fits(extent.offset, extent.size, file.size()))
      fail<SampleError>("Its data lies beyond the end of {}, which is truncated or corrupt.", file.path());
    context.bytes_read += extent.size;
    std::byte* const first = to + offset_of(part.start, to_strides);
    if (is_dense(part.size, strides, element_bytes) && is_dense(part.size, to_strides, element_bytes))
      return file.read(extent.offset, {first, extent.size}, context.io);
    scratch.reset();
    StridedCopy(element_bytes, part.size, strides, to_strides)(file.read(extent, scratch, context.io).data(), first);
  });
}

void PlainArray::for_each_extent(const Box& box, const std::function<void(Extent)>& visit) const {
  for_each_read(*this, box, strides_of(shape, element_bytes),
                [&](const Box& /*part*/, Extent extent) { visit(extent); });
}

void PlainArray::add_requests(const Box& box, ReadRequests& requests) const {
  for_each_extent(box, [&](Extent extent) { requests.add(file, extent); });
}

}  // namespace dlfeed::chunks
