#include <webp/decode.h>
#include <webp/encode.h>

#include <set>

#include "core/environment.h"
#include "core/fail.h"
#include "image/codecs/png_rows.h"
#include "image/color.h"
#include "image/encode.h"
#include "image/render.h"
#include "image/repack.h"
#include "tests/image/jpeg_checks.h"
#include "tests/image/png_checks.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

namespace dlfeed::image {
namespace {

constexpr Limits kUsualLimits;

/// Noise, or runs that are mostly repeated from the row above, as a mask has.
void fill_randomly(std::span<std::byte> bytes, std::size_t stride, Rng& rng) {
  const double change = rng.chance(0.4) ? 1 : 0.03;
  bool copies_above = false;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool changes = i == 0 || rng.chance(change);
    if (changes) copies_above = i >= stride && rng.chance(0.5);
    bytes[i] = copies_above ? bytes[i - stride] : changes ? static_cast<std::byte>(rng.next()) : bytes[i - 1];
  }
}

/// By libpng itself, with any colour and depth, a random filter for each row, and chunks of a random size.
std::string random_png(Rng& rng, bool is_interlaced = false) {
  constexpr std::array kTypes = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_PALETTE, PNG_COLOR_TYPE_GRAY_ALPHA,
                                 PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const std::size_t type = rng.below(kTypes.size());
  const int bits = type == 0 ? 1 << rng.below(5) : type == 1 ? 1 << rng.below(4) : 8 << rng.below(2);
  const auto height = static_cast<png_uint_32>(2 + rng.below(40));
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  std::string file;
  const auto write = [](png_structp writing, png_bytep bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(writing))->append(bytes, bytes + count);
  };
  png_set_write_fn(png, &file, write, [](png_structp /*png*/) {});
  png_set_compression_buffer_size(png, 8 + rng.below(3000));
  png_set_IHDR(png, info, static_cast<png_uint_32>(2 + rng.below(150)), height, bits, kTypes[type],
               is_interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
  const std::array<png_color, 256> palette{};
  if (type == 1) png_set_PLTE(png, info, palette.data(), 1 << bits);
  png_set_filter(png, 0, PNG_ALL_FILTERS);
  png_write_info(png, info);

  const std::size_t stride = png_get_rowbytes(png, info);
  std::vector<std::byte> rows(stride * height);
  fill_randomly(rows, stride, rng);
  for (int pass = png_set_interlace_handling(png); pass > 0; --pass) {
    for (std::size_t at = 0; at < rows.size(); at += stride) {
      // libpng makes its buffers for the filters that the first row may have.
      if (at != 0) png_set_filter(png, 0, PNG_FILTER_NONE << rng.below(5));
      png_write_row(png, reinterpret_cast<png_const_bytep>(&rows[at]));
    }
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

Canvas random_pixels(Size size, Color color, DType dtype, Rng& rng, Scratch& scratch) {
  Canvas canvas(size, color, dtype, scratch);
  fill_randomly(canvas.bytes, canvas.stride, rng);
  if (color != Color::kPalette) return canvas;
  Palette& palette = new_palette(scratch);
  fill_randomly(std::as_writable_bytes(std::span(palette)), 3, rng);
  canvas.palette = &palette;
  return canvas;
}

}  // namespace

TEST_CASE("any region of a PNG of any colour, depth and filters has libpng's pixels") {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    Rng rng{seed};
    Scratch scratch;
    const std::string file = random_png(rng, seed % 10 == 0);
    const std::string whole = whole_by_libpng(bytes_of(file)).value();
    const Encoded encoded(bytes_of(file), kUsualLimits);
    for (int crop = 0; crop < 3; ++crop) REQUIRE(has_pixels_of(encoded, whole, rng, scratch));
    if (seed % 10 == 0) continue;
    // It is our code that has given them, and not libpng as the fallback.
    const DecodeJob job = {bytes_of(file), encoded.size(), {0, 0, 1, 1}, DecodeMode::kUnchanged, kUsualLimits, scratch};
    const Pixels type = encoded.decode(DecodeMode::kUnchanged, job.region, scratch);
    REQUIRE(decode_png_rows(job, type, static_cast<unsigned>(file[24]), job.file.subspan(file.find("IDAT") - 4)));
  }
}

TEST_CASE("real PNGs have libpng's pixels, and keep them when they are repacked") {
  const auto data = environment_variable("DLFEED_TEST_DATA");
  if (!data) return;
  std::size_t compared = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*data)) {
    if (entry.path().extension() != ".png") continue;
    CAPTURE(entry.path());
    const std::string file = read_file(entry.path());
    Scratch scratch;
    if (!message_of<SampleError>([&] {
           Encoded(bytes_of(file), kUsualLimits).decode(DecodeMode::kUnchanged, scratch);
         }).empty())
      continue;
    const Encoded encoded(bytes_of(file), kUsualLimits);
    if (&encoded.codec() != &kPng) continue;
    const std::string whole = whole_by_libpng(bytes_of(file)).value();
    Rng rng{++compared};
    const Bytes repacked = repack(encoded, jpeg::survey(encoded.file(), scratch, kUsualLimits), kUsualLimits, scratch);
    for (int crop = 0; crop < 3; ++crop) {
      REQUIRE(has_pixels_of(encoded, whole, rng, scratch));
      if (!repacked.empty()) REQUIRE(has_pixels_of(Encoded(repacked, kUsualLimits), whole, rng, scratch));
    }
  }
  CHECK(compared > 0);
}

TEST_CASE("a region of a WebP has the pixels of libwebp's whole image, at first sight and later") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Rng rng{seed};
    Scratch scratch;
    const Size size = {1 + static_cast<int>(rng.below(90)), 1 + static_cast<int>(rng.below(90))};
    const Canvas pixels = random_pixels(size, Color::kRgba, DType::kUInt8, rng, scratch);
    pixels.bytes[3] = std::byte{7};
    const auto stride = static_cast<int>(pixels.stride);
    std::uint8_t* bytes = nullptr;
    const std::size_t length = seed % 4 == 0
                                   ? WebPEncodeLosslessRGBA(pixels.row(0), size.width, size.height, stride, &bytes)
                                   : WebPEncodeRGBA(pixels.row(0), size.width, size.height, stride,
                                                    static_cast<float>(rng.below(100)), &bytes);
    const std::string file(bytes, bytes + length);
    WebPDecodeRGBAInto(bytes, length, pixels.writable_row(0), pixels.bytes.size(), stride);
    WebPFree(bytes);
    const jpeg::OneFileMemory memory;
    const Encoded encoded(bytes_of(file), kUsualLimits, {.memory = &memory});
    for (int crop = 0; crop < 12; ++crop) REQUIRE(has_pixels_of(encoded, rows_of(pixels), rng, scratch));
  }
}

TEST_CASE("any region of tiles has the pixels that went in, however tightly they had to be packed") {
  std::set<std::string> layouts;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Rng rng{seed};
    Scratch scratch;
    constexpr std::array kColors = {Color::kGrey, Color::kGreyAlpha, Color::kRgb, Color::kRgba, Color::kPalette};
    const Color color = kColors[seed % kColors.size()];
    const Size size = {1 + static_cast<int>(rng.below(280)), 1 + static_cast<int>(rng.below(200))};
    const Canvas pixels = random_pixels(
        size, color, color != Color::kPalette && rng.chance(0.3) ? DType::kUInt16 : DType::kUInt8, rng, scratch);
    const int orientation = 1 + static_cast<int>(rng.below(8));
    Bytes file = encode_tiles(pixels, orientation, 2 * pixels.bytes.size() + 2000, scratch);
    REQUIRE_FALSE(file.empty());
    for (; !file.empty(); file = encode_tiles(pixels, orientation, file.size() - 1, scratch)) {
      const Encoded encoded(file, kUsualLimits);
      layouts.insert(fmt::format("{} {}", load<std::uint32_t>(file, 24) == load<std::uint32_t>(file, 28),
                                 load<std::uint8_t>(file, 38)));
      REQUIRE(encoded.orientation() == orientation);
      for (int crop = 0; crop < 3; ++crop) REQUIRE(has_pixels_of(encoded, rows_of(pixels), rng, scratch));

      // Through a resampler, in RGB.
      Geometry geometry(size);
      const Rect region = random_region(size, rng);
      geometry.x.crop(region.left, region.width);
      geometry.y.crop(region.top, region.height);
      const Canvas rendered(geometry.size(), Color::kRgb, DType::kUInt8, scratch);
      Renderer(geometry, scratch).render(encoded, DecodeMode::kRgb, {.data = rendered.bytes.data()});
      REQUIRE((rows_of(rendered) == rows_of(convert(pixels.crop(region), DecodeMode::kRgb, scratch))));
    }
  }
  // Tiles and bands, each with the three predictions.
  CHECK(layouts.size() >= 5);
}

TEST_CASE("tiles with any byte changed, or cut short, are an error whatever the region") {
  Rng rng{1};
  Scratch scratch;
  const Canvas pixels = random_pixels({140, 130}, Color::kPalette, DType::kUInt8, rng, scratch);
  const std::string sound(text_of(encode_tiles(pixels, 1, 1 << 20, scratch)));
  for (std::size_t at = 0; at < sound.size(); at += at < 50 ? 1 : 97) {
    CAPTURE(at);
    std::string changed = sound;
    changed[at] = static_cast<char>(changed[at] ^ 1);
    for (const std::string& file : {changed, sound.substr(0, at)}) {
      REQUIRE_FALSE(message_of<SampleError>([&] {
                      Encoded(bytes_of(file), kUsualLimits).decode(DecodeMode::kRgb, {0, 0, 1, 1}, scratch);
                    }).empty());
    }
  }
}

}  // namespace dlfeed::image
