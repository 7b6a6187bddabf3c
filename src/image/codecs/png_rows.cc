#include "image/codecs/png_rows.h"

#include <algorithm>

#include "dlfeed/error.h"
#include "image/codecs/png_filters.h"
#include "io/compression.h"

namespace dlfeed::image {
namespace {

/// The data of the IDAT chunks that `chunks` starts with, in one piece.
Bytes joined_data(Bytes chunks, Scratch& scratch) {
  const std::span<std::byte> joined = scratch.allocate(chunks.size());
  std::size_t size = 0;
  for (auto chunk = take_png_chunk(chunks); chunk && chunk->name == "IDAT"; chunk = take_png_chunk(chunks)) {
    copy_bytes(chunk->data, joined.data() + size);
    size += chunk->data.size();
  }
  return joined.first(size);
}

bool inflate_exactly(Bytes stream, std::span<std::uint8_t> out) try {
  return io::unpack_zlib(stream, std::as_writable_bytes(out)) == out.size();
} catch (const SampleError&) {
  return false;
}

/// `rows` has big-endian samples of 16 bits, or packed ones of 1, 2 or 4.
Pixels unpacked(const Pixels& rows, unsigned bits, const Rect& region, Scratch& scratch) {
  const Canvas canvas({region.height, region.width}, rows, scratch);
  const auto first = static_cast<std::size_t>(region.left) * static_cast<std::size_t>(rows.channels);
  const auto count = static_cast<std::size_t>(region.width) * static_cast<std::size_t>(rows.channels);
  const unsigned scale = rows.color == Color::kPalette ? 1 : 255 / ((1U << bits) - 1);
  for (int y = 0; y < region.height; ++y) {
    if (bits == 16) {
      const auto* const in = rows.row<std::uint16_t>(y) + first;
      std::transform(in, in + count, canvas.writable_row<std::uint16_t>(y),
                     [](std::uint16_t sample) { return __builtin_bswap16(sample); });
      continue;
    }
    const std::uint8_t* const in = rows.row(y);
    std::uint8_t* const out = canvas.writable_row(y);
    for (std::size_t x = 0; x < count; ++x)
      out[x] = static_cast<std::uint8_t>(packed_sample(in, first + x, bits) * scale);
  }
  return canvas;
}

}  // namespace

std::optional<PngChunk> take_png_chunk(Bytes& chunks) {
  constexpr std::size_t kFraming = 12;  // Length, name and CRC.
  if (chunks.size() < kFraming) return std::nullopt;
  const std::size_t length = load_big_endian<std::uint32_t>(chunks);
  if (kFraming + length > chunks.size()) return std::nullopt;
  const PngChunk chunk = {text_of(chunks).substr(4, 4), chunks.subspan(8, length)};
  chunks = chunks.subspan(kFraming + length);
  return chunk;
}

std::optional<Pixels> decode_png_rows(const DecodeJob& job, const Pixels& type, unsigned bits, Bytes chunks) {
  const auto bytes_for = [&](int pixels) {
    return divide_up<std::size_t>(static_cast<std::size_t>(pixels) * static_cast<std::size_t>(type.channels) * bits, 8);
  };
  // Each row starts with the number of its filter.
  const std::size_t filtered_stride = 1 + bytes_for(job.size.width);
  const std::span filtered =
      job.scratch.allocate<std::uint8_t>(filtered_stride * static_cast<std::size_t>(job.size.height));
  if (!inflate_exactly(joined_data(chunks, job.scratch), filtered)) return std::nullopt;
  for (std::size_t at = 0; at < filtered.size(); at += filtered_stride) {
    if (filtered[at] > static_cast<std::uint8_t>(PngFilter::kPaeth)) return std::nullopt;
  }

  // The rows above the region take turns in two spare ones.
  const Rect& region = job.region;
  const std::size_t count = bytes_for(region.left + region.width);
  const std::size_t stride = round_up(count + kUnfilterSlack, Scratch::kAlignment);
  std::uint8_t* const spare =
      job.scratch.allocate<std::uint8_t>(stride * (2 + static_cast<std::size_t>(region.height))).data();
  const auto row_at = [&](int y) {
    return spare + stride * static_cast<std::size_t>(y < region.top ? y & 1 : y - region.top + 2);
  };
  std::fill_n(row_at(-1), stride, 0);
  for (int y = 0; y < region.top + region.height; ++y) {
    const std::uint8_t* const in = &filtered[static_cast<std::size_t>(y) * filtered_stride];
    unfilter(static_cast<PngFilter>(*in), {in + 1, row_at(y - 1), row_at(y), count, bytes_for(1)});
  }

  Pixels rows = type;
  rows.data = reinterpret_cast<const std::byte*>(row_at(region.top));
  rows.stride = stride;
  return bits == 8 ? rows.crop({region.left, 0, region.width, region.height})
                   : unpacked(rows, bits, region, job.scratch);
}

}  // namespace dlfeed::image
