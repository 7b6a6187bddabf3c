#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstring>

#include "core/fail.h"
#include "image/codec.h"
#include "image/codecs/png_rows.h"
#include "image/codecs/signatures.h"
#include "image/encode.h"
#include "image/orientation.h"

namespace dlfeed::image {
namespace {

/// libpng's state for reading or writing one image.
class Session {
 public:
  explicit Session(bool reads) : reads_(reads) {
    png = (reads ? png_create_read_struct : png_create_write_struct)(PNG_LIBPNG_VER_STRING, this, on_error, on_warning);
    info = png_create_info_struct(png);
    if (info == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    // The limit on pixels stands in for libpng's own on each side.
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  ~Session() { destroy(); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// An error jumps out of `calls`, so it must hold nothing with a destructor.
  template <typename Calls>
  void run(Calls calls) {
    if (setjmp(png_jmpbuf(png)) != 0) {
      fail<SampleError>("The PNG cannot be {}: {}.", reads_ ? "decoded" : "written", message_.data());
    }
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& text = static_cast<Session*>(png_get_error_ptr(png))->message_;
    static_cast<void>(std::snprintf(text.data(), text.size(), "%s", message));
    png_longjmp(png, 1);
  }

  // libpng only warns when the checksum of the pixels is wrong.
  static void on_warning(png_structp png, png_const_charp message) {
    if (std::strstr(message, "incorrect data check") != nullptr || std::strstr(message, "ADLER32") != nullptr) {
      on_error(png, message);
    }
  }

  void destroy() { reads_ ? png_destroy_read_struct(&png, &info, nullptr) : png_destroy_write_struct(&png, &info); }

  bool reads_;
  std::array<char, 200> message_{};
};

ImageInfo read_info(Bytes file) {
  if (file.size() < 24) fail<SampleError>("PNG data ends after {} bytes: the file is truncated.", file.size());
  if (text_of(file).substr(12, 4) != "IHDR") fail<SampleError>("The PNG does not start with its header chunk.");
  return {load_big_endian<std::uint32_t>(file, 16), load_big_endian<std::uint32_t>(file, 20)};
}

int orientation(Bytes file) {
  Bytes chunks = file.subspan(kPngSignature.size());
  while (const std::optional<PngChunk> chunk = take_png_chunk(chunks)) {
    if (chunk->name == "eXIf") return orientation_in(chunk->data);
  }
  return 1;
}

struct ColorType {
  int png;
  Color color;
};

constexpr std::array<ColorType, 5> kColorTypes = {{{PNG_COLOR_TYPE_GRAY, Color::kGrey},
                                                   {PNG_COLOR_TYPE_GRAY_ALPHA, Color::kGreyAlpha},
                                                   {PNG_COLOR_TYPE_RGB, Color::kRgb},
                                                   {PNG_COLOR_TYPE_RGB_ALPHA, Color::kRgba},
                                                   {PNG_COLOR_TYPE_PALETTE, Color::kPalette}}};

void read_from(png_structp png, png_bytep into, std::size_t count) {
  Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "its data ends early, so the file is truncated");
  copy_bytes(rest.first(count), into);
  rest = rest.subspan(count);
}

const Palette* read_palette(const Session& session, Scratch& scratch) {
  png_colorp colors = nullptr;
  int count = 0;
  png_get_PLTE(session.png, session.info, &colors, &count);
  Palette& palette = new_palette(scratch);
  for (int i = 0; i < count; ++i) {
    palette.at(static_cast<std::size_t>(i)) = {colors[i].red, colors[i].green, colors[i].blue};
  }
  return &palette;
}

Pixels read_rows_with_libpng(const Session& session, const Pixels& type, const DecodeJob& job) {
  png_structp png = session.png;
  // Like Pillow, pass over the CRCs of the data chunks. zlib's own checksum still covers the pixels.
  png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_NO_CHANGE);
  if (type.color == Color::kGrey) png_set_expand_gray_1_2_4_to_8(png);
  if (type.color == Color::kPalette) png_set_packing(png);
  if (type.dtype == DType::kUInt16) png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, session.info);

  const Canvas canvas(job.size, type, job.scratch);
  if (png_get_rowbytes(png, session.info) != canvas.stride) png_error(png, "its rows have an unexpected length");
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < canvas.height; ++y) png_read_row(png, canvas.writable_row(y), nullptr);
  }
  return canvas.crop(job.region);
}

Pixels decode(const DecodeJob& job) {
  Session session(true);
  png_structp png = session.png;
  Bytes rest = job.file;
  session.run([&] {
    png_set_read_fn(png, &rest, read_from);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Also skips text and profiles.
    png_read_info(png, session.info);
  });
  const unsigned bits = png_get_bit_depth(png, session.info);
  const Color color = std::ranges::find(kColorTypes, png_get_color_type(png, session.info), &ColorType::png)->color;
  const Pixels type = {.channels = channels_of(color),
                       .dtype = bits == 16 ? DType::kUInt16 : DType::kUInt8,
                       .color = color,
                       .palette = color == Color::kPalette ? read_palette(session, job.scratch) : nullptr};

  // libpng has stopped after the length and the name of the first data chunk.
  const Bytes chunks = job.file.last(rest.size() + 8);
  if (png_get_interlace_type(png, session.info) == PNG_INTERLACE_NONE) {
    if (const std::optional<Pixels> pixels = decode_png_rows(job, type, bits, chunks)) return *pixels;
  }
  Pixels pixels;
  session.run([&] { pixels = read_rows_with_libpng(session, type, job); });
  return pixels;
}

void write_to(png_structp png, png_bytep bytes, std::size_t count) {
  auto& room = *static_cast<std::span<std::byte>*>(png_get_io_ptr(png));
  if (count > room.size()) png_error(png, "it grew beyond its bound");
  copy_bytes(std::as_bytes(std::span(bytes, count)), room.data());
  room = room.subspan(count);
}

}  // namespace

const Codec kPng = {
    .name = "PNG",
    .recognises = is_png,
    .read_info = read_info,
    .decode = decode,
    .orientation = orientation,
};

Bytes encode_png(const Pixels& pixels, int orientation, Scratch& scratch) {
  // Noise grows by a byte a row, by a little in deflate and in the chunks' framing, and by the header and the palette.
  const std::size_t filtered = (pixels.row_bytes() + 1) * static_cast<std::size_t>(pixels.height);
  const std::span<std::byte> file = scratch.allocate(filtered + filtered / 4 + 4096);
  std::span<std::byte> room = file;
  Session session(false);
  png_structp png = session.png;
  session.run([&] {
    png_set_write_fn(png, &room, write_to, [](png_structp /*png*/) {});
    png_set_IHDR(png, session.info, static_cast<png_uint_32>(pixels.width), static_cast<png_uint_32>(pixels.height),
                 pixels.dtype == DType::kUInt16 ? 16 : 8,
                 std::ranges::find(kColorTypes, pixels.color, &ColorType::color)->png, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (pixels.palette != nullptr) {
      static_assert(sizeof(png_color) == sizeof(Palette::value_type));
      png_set_PLTE(png, session.info, reinterpret_cast<png_const_colorp>(pixels.palette->data()), 256);
    }
    png_write_info(png, session.info);
    if (orientation != 1) {
      const auto exif = exif_with(orientation);
      png_write_chunk(png, reinterpret_cast<png_const_bytep>("eXIf"), exif.data(), exif.size());
    }
    png_set_swap(png);
    for (int y = 0; y < pixels.height; ++y) png_write_row(png, pixels.row(y));
    png_write_end(png, nullptr);
  });
  return file.first(file.size() - room.size());
}

}  // namespace dlfeed::image
