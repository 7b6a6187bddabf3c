#include "formats/zarr/array.h"

#include <utility>

#include "core/fail.h"

namespace dlfeed::formats::zarr {
namespace {

std::uint64_t count_chunks(const Layout& layout) {
  std::uint64_t count = 1;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis)
    count *= divide_up(layout.shape[axis], layout.chunk[axis]);
  return count;
}

/// For stored bytes, which the sample's scratch would have to keep.
Scratch& emptied_scratch() {
  thread_local Scratch scratch;
  scratch.reset();
  return scratch;
}

}  // namespace

Array::Array(const Source& source, const std::string& path, const std::string& root_file, Layout layout)
    : limits_(source.limits),
      layout_(std::move(layout)),
      store_(source, source.path / path, root_file, layout_),
      requested_(std::clamp<std::uint64_t>(count_chunks(layout_), 1, 4096)) {}

bool Array::decode(const Shape& coordinates, std::span<std::byte> into, ReadContext& context) const try {
  Scratch& scratch = emptied_scratch();
  const std::optional<Bytes> stored = store_.read(coordinates, scratch, context);
  if (stored) layout_.codecs.decode(*stored, into, scratch);
  return stored.has_value();
} catch (const SampleError& error) {
  fail<SampleError>("{}: {}", store_.path_of(coordinates), error.what());
}

// They are stored as their number, and then each behind its length.
std::vector<std::byte> Array::decode_strings(const Shape& coordinates, ReadContext& context) const try {
  Scratch& scratch = emptied_scratch();
  const std::optional<Bytes> stored = store_.read(coordinates, scratch, context);
  if (!stored) return {};
  const Bytes strings = layout_.codecs.decode(*stored, limits_, scratch);
  std::uint64_t position = 0;
  const auto take = [&](std::uint64_t size) {
    if (!fits(position, size, strings.size()))
      fail<SampleError>("It is truncated or corrupt: a string lies beyond its end.");
    return std::exchange(position, position + size);
  };
  const auto take_number = [&] { return load<std::uint32_t>(strings, take(sizeof(std::uint32_t))); };
  const std::uint64_t count = product(layout_.chunk);
  if (take_number() != count) fail<SampleError>("It is corrupt: it should hold {} strings.", count);
  std::vector<std::byte> decoded(count * sizeof(Extent));
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint32_t length = take_number();
    store(decoded, i * sizeof(Extent), Extent{decoded.size() + take(length), length});
  }
  decoded.insert(decoded.end(), strings.begin(), strings.end());
  return decoded;
} catch (const SampleError& error) {
  fail<SampleError>("{}: {}", store_.path_of(coordinates), error.what());
}

chunks::CachedBlocks::Block Array::cached(const chunks::Overlap& overlap, ReadContext& context) const {
  const auto load = [&] {
    request_mark(overlap.number) = 0;
    if (layout_.string_kind) return decode_strings(overlap.coordinates, context);
    std::vector<std::byte> chunk(product(layout_.chunk, layout_.element.element_bytes));
    return decode(overlap.coordinates, chunk, context) ? std::move(chunk) : std::vector<std::byte>();
  };
  return cache_.get(overlap.number, /*wait=*/true, load, context.io);
}

void Array::read(const Box& box, std::span<std::byte> into, ReadContext& context) const {
  const std::size_t element_bytes = layout_.element.element_bytes;
  const Shape to_strides = strides_of(box.size, element_bytes);
  chunks::for_each_overlap(box, layout_.shape, layout_.chunk, [&](const chunks::Overlap& overlap) {
    thread_local Scratch of_chunk;
    chunks::CachedBlocks::Block shared;
    Bytes chunk;
    if (!overlap.is_whole) {
      shared = cached(overlap, context);
      chunk = *shared;
    } else if (overlap.in_chunk.size == box.size && box.size == layout_.chunk && layout_.chunk_strides == to_strides) {
      if (decode(overlap.coordinates, into, context)) return;
    } else {
      of_chunk.reset();
      const std::span<std::byte> own = of_chunk.allocate(product(layout_.chunk, element_bytes));
      if (decode(overlap.coordinates, own, context)) chunk = own;
    }
    // With strides of 0, the one element fills the whole part.
    const Shape from_strides = chunk.empty() ? whole_box(box.size).start : layout_.chunk_strides;
    const std::byte* const from =
        chunk.empty() ? layout_.fill_value.data() : &chunk[offset_of(overlap.in_chunk.start, from_strides)];
    StridedCopy(element_bytes, overlap.in_chunk.size, from_strides, to_strides)(
        from, &into[offset_of(overlap.in_box, to_strides)]);
  });
}

Bytes Array::read_string(const Box& box, ReadContext& context) const {
  Bytes string = layout_.fill_value;
  chunks::for_each_overlap(box, layout_.shape, layout_.chunk, [&](const chunks::Overlap& overlap) {
    const chunks::CachedBlocks::Block chunk = cached(overlap, context);
    if (chunk->empty()) return;
    const auto extent = load<Extent>(*chunk, offset_of(overlap.in_chunk.start, layout_.chunk_strides));
    // The chunk may leave the cache before the sample is done.
    string = Value::bytes(Bytes(*chunk).subspan(extent.offset, extent.size)).copy_to(context.scratch).data();
  });
  return string;
}

void Array::locate(const Box& box, const IoContext& io, ReadRequests& requests) const {
  chunks::for_each_overlap(box, layout_.shape, layout_.chunk, [&](const chunks::Overlap& overlap) {
    const bool is_shared = !overlap.is_whole || layout_.string_kind;
    if (is_shared &&
        (cache_.has(overlap.number) || request_mark(overlap.number).exchange(overlap.number + 1) == overlap.number + 1))
      return;
    store_.add_request(overlap.coordinates, io, requests);
  });
}

}  // namespace dlfeed::formats::zarr
