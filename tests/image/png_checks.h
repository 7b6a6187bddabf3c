#pragma once

// What the tests and the fuzzer of our PNG rows share.

#include <png.h>

#include <csetjmp>
#include <optional>
#include <string>

#include "image/decode.h"
#include "tests/image/files.h"

namespace dlfeed::image {

/// libpng's rows of the whole file, with samples of 8 or 16 bits and a palette's indices. Empty if it refuses.
inline std::optional<std::string> whole_by_libpng(Bytes file) {
  const auto on_error = [](png_structp png, png_const_charp /*message*/) { png_longjmp(png, 1); };
  const auto on_warning = [](png_structp /*png*/, png_const_charp /*message*/) {};
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  std::string rows;
  const auto read = [&] {
    if (setjmp(png_jmpbuf(png)) != 0) return false;
    png_set_read_fn(png, &file, [](png_structp reading, png_bytep into, std::size_t count) {
      Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(reading));
      if (count > rest.size()) png_error(reading, "truncated");
      copy_bytes(std::exchange(rest, rest.subspan(count)).first(count), into);
    });
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_read_info(png, info);
    png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY ? png_set_expand_gray_1_2_4_to_8(png) : png_set_packing(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const std::size_t stride = png_get_rowbytes(png, info);
    rows.resize(stride * png_get_image_height(png, info));
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t at = 0; at < rows.size(); at += stride)
        png_read_row(png, reinterpret_cast<png_bytep>(&rows[at]), nullptr);
    }
    return true;
  };
  const bool is_read = read();
  png_destroy_read_struct(&png, &info, nullptr);
  return is_read ? std::optional(rows) : std::nullopt;
}

/// Whether a random region has the pixels of `whole`, which has no gaps between its rows.
inline bool has_pixels_of(const Encoded& encoded, const std::string& whole, Rng& rng, Scratch& scratch) {
  const Size size = encoded.size();
  const Rect region = rng.chance(0.2) ? Rect{0, 0, size.width, size.height} : random_region(size, rng);
  const Pixels ours = encoded.decode(DecodeMode::kUnchanged, region, scratch);
  Pixels expected = ours;
  expected.data = bytes_of(whole).data();
  expected.stride = static_cast<std::size_t>(size.width) * ours.pixel_bytes();
  return whole.size() == expected.stride * static_cast<std::size_t>(size.height) &&
         rows_of(ours) == rows_of(expected.crop(region));
}

}  // namespace dlfeed::image
