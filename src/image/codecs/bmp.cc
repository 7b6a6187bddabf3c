// Written by hand: stb_image takes a truncated BMP for a whole one, refuses run-length files, and cannot give a
// palette's indices.

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/fail.h"
#include "image/codec.h"

namespace dlfeed::image {
namespace {

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::uint32_t kOs2HeaderBytes = 12;

enum Compression : std::uint32_t { kNone = 0, kRunsOf8 = 1, kRunsOf4 = 2, kBitFields = 3 };

[[noreturn]] void fail_as_truncated(Bytes file) {
  fail<SampleError>("BMP data ends after {} bytes: the file is truncated.", file.size());
}

template <typename T>
T number(Bytes file, std::size_t at) {
  if (!fits(at, sizeof(T), file.size())) fail_as_truncated(file);
  return load<T>(file, at);
}

struct Header {
  explicit Header(Bytes file) : size(number<std::uint32_t>(file, 14)) {
    const bool os2 = size == kOs2HeaderBytes;
    width = os2 ? number<std::uint16_t>(file, 18) : number<std::int32_t>(file, 18);
    height = os2 ? number<std::uint16_t>(file, 20) : number<std::int32_t>(file, 22);
    bits = number<std::uint16_t>(file, os2 ? 24 : 28);
    compression = os2 ? kNone : number<std::uint32_t>(file, 30);
    colors = os2 ? 0 : number<std::uint32_t>(file, 46);
    if (colors == 0 && bits <= 8) colors = std::size_t{1} << bits;
    color_bytes = os2 ? 3 : 4;
    data_offset = number<std::uint32_t>(file, 10);
    // Some writers give the palette's offset in place of the pixels'.
    if (bits <= 8 && data_offset == kFileHeaderBytes + size) data_offset += colors * color_bytes;
  }

  /// The row of the picture that is stored `n`th. A negative height means from the top down.
  int row_at(int n) const { return height < 0 ? n : static_cast<int>(height) - 1 - n; }

  std::uint32_t size;
  std::int64_t width;
  std::int64_t height;
  unsigned bits;
  std::uint32_t compression;
  std::size_t colors;
  std::size_t color_bytes;
  std::size_t data_offset;
};

const Palette* read_palette(const DecodeJob& job, const Header& header) {
  Palette& palette = new_palette(job.scratch);
  for (std::size_t i = 0; i < std::min(header.colors, palette.size()); ++i) {
    const auto bgr =
        number<std::array<std::uint8_t, 3>>(job.file, kFileHeaderBytes + header.size + i * header.color_bytes);
    palette[i] = {bgr[2], bgr[1], bgr[0]};
  }
  return &palette;
}

/// Pillow takes a palette for plain grey if it is black and white, or if each index is its own level.
void set_palette(Canvas& canvas, const Palette* palette, std::size_t colors) {
  const unsigned step = colors == 2 ? 255 : 1;
  for (unsigned i = 0; i < std::min(colors, palette->size()); ++i) {
    if (std::ranges::count((*palette)[i], i * step) != 3) {
      canvas.palette = palette;
      return;
    }
  }
  canvas.color = Color::kGrey;
  for (std::byte& level : canvas.bytes) level = static_cast<std::byte>(std::to_integer<unsigned>(level) * step);
}

/// Calls `read_row` with each stored row and the canvas's row for it.
template <typename ReadRow>
void read_rows(Bytes file, const Header& header, const Canvas& canvas, ReadRow read_row) {
  const std::size_t row_bytes = divide_up<std::size_t>(static_cast<std::size_t>(canvas.width) * header.bits, 8);
  for (int n = 0; n < canvas.height; ++n) {
    const std::size_t at = header.data_offset + static_cast<std::size_t>(n) * round_up<std::size_t>(row_bytes, 4);
    if (!fits(at, row_bytes, file.size())) fail_as_truncated(file);
    read_row(reinterpret_cast<const std::uint8_t*>(&file[at]), canvas.writable_row(header.row_at(n)));
  }
}

void read_runs(Bytes file, const Header& header, const Canvas& canvas) {
  enum Escape : std::uint8_t { kEndOfRow = 0, kEndOfImage = 1, kMove = 2 };
  std::ranges::fill(canvas.bytes, std::byte{0});
  std::size_t at = header.data_offset;
  std::int64_t x = 0;
  int n = 0;
  const auto next = [&] { return number<std::uint8_t>(file, at++); };
  const auto put = [&](std::uint8_t packed, unsigned i) {
    if (x < canvas.width) {
      canvas.writable_row(header.row_at(n))[x] = packed_sample(&packed, i % (8 / header.bits), header.bits);
    }
    ++x;
  };
  while (n < canvas.height - 1 || (n == canvas.height - 1 && x < canvas.width)) {
    const unsigned count = next();
    const std::uint8_t value = next();
    if (count != 0) {
      for (unsigned i = 0; i < count; ++i) put(value, i);
    } else if (value == kEndOfRow) {
      x = 0;
      ++n;
    } else if (value == kEndOfImage) {
      return;
    } else if (value == kMove) {
      x += next();
      n += next();
    } else {  // That many pixels follow as they are, padded to an even number of bytes.
      for (unsigned i = 0; i < value; ++i) put(number<std::uint8_t>(file, at + i * header.bits / 8), i);
      at += 2 * std::size_t{divide_up(value * header.bits, 16U)};
    }
  }
}

Pixels decode_indices(const DecodeJob& job, const Header& header) {
  Canvas canvas(job.size, Color::kPalette, DType::kUInt8, job.scratch);
  if (header.compression == kNone) {
    read_rows(job.file, header, canvas, [&](const std::uint8_t* in, std::uint8_t* out) {
      for (std::size_t x = 0; x < canvas.stride; ++x) out[x] = packed_sample(in, x, header.bits);
    });
  } else {
    read_runs(job.file, header, canvas);
  }
  set_palette(canvas, read_palette(job, header), header.colors);
  return canvas;
}

/// Where red, green, blue and alpha lie in a pixel.
std::array<std::uint32_t, 4> masks_of(Bytes file, const Header& header) {
  if (header.compression == kNone) {
    return header.bits == 16 ? std::array<std::uint32_t, 4>{0x7C00, 0x3E0, 0x1F, 0}
                             : std::array<std::uint32_t, 4>{0xFF0000, 0xFF00, 0xFF, 0};
  }
  const auto mask = [&](std::size_t channel) { return number<std::uint32_t>(file, 54 + 4 * channel); };
  if (mask(0) == 0 || mask(1) == 0 || mask(2) == 0) fail<SampleError>("The BMP leaves a colour without bits.");
  return {mask(0), mask(1), mask(2), header.size >= 56 ? mask(3) : 0};
}

Pixels decode_colors(const DecodeJob& job, const Header& header) {
  const std::array<std::uint32_t, 4> masks = masks_of(job.file, header);
  const Canvas canvas(job.size, masks[3] != 0 ? Color::kRgba : Color::kRgb, DType::kUInt8, job.scratch);
  const std::size_t stored_bytes = header.bits / 8;
  read_rows(job.file, header, canvas, [&](const std::uint8_t* in, std::uint8_t* out) {
    for (int x = 0; x < canvas.width; ++x, in += stored_bytes) {
      std::uint64_t pixel = 0;
      for (std::size_t i = 0; i < stored_bytes; ++i) pixel |= std::uint64_t{in[i]} << (8 * i);
      for (const std::uint32_t mask : std::span(masks).first(static_cast<std::size_t>(canvas.channels))) {
        const int shift = std::countr_zero(mask);
        *out++ = static_cast<std::uint8_t>(mask >> shift == 255 ? pixel >> shift : (pixel & mask) * 255 / mask);
      }
    }
  });
  return canvas;
}

Pixels decode(const DecodeJob& job) {
  const Header header(job.file);
  const unsigned bits = header.bits;
  const std::uint32_t compression = header.compression;
  if ((compression == kNone && std::has_single_bit(bits) && bits <= 8) || (compression == kRunsOf8 && bits == 8) ||
      (compression == kRunsOf4 && bits == 4)) {
    return decode_indices(job, header).crop(job.region);
  }
  if ((compression == kNone || compression == kBitFields) && (bits == 16 || bits == 24 || bits == 32)) {
    return decode_colors(job, header).crop(job.region);
  }
  fail<SampleError>("A BMP with {} bits a pixel and compression {} is not supported.", bits, compression);
}

bool recognises(Bytes file) {
  // Two letters alone would match too much text.
  constexpr std::array<std::uint32_t, 7> kHeaderSizes = {kOs2HeaderBytes, 40, 52, 56, 64, 108, 124};
  return file.size() >= 18 && text_of(file).starts_with("BM") &&
         std::ranges::count(kHeaderSizes, load<std::uint32_t>(file, 14)) != 0;
}

}  // namespace

const Codec kBmp = {
    .name = "BMP",
    .recognises = recognises,
    .read_info =
        [](Bytes file) {
          const Header header(file);
          return ImageInfo{header.width, std::abs(header.height), /*is_slow=*/false};
        },
    .decode = decode,
};

}  // namespace dlfeed::image
