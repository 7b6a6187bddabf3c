#include <gif_lib.h>
#include <tiffio.h>
#include <webp/encode.h>

#include <optional>

#include "core/environment.h"
#include "image/decode.h"
#include "tests/image/files.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;
using namespace dlfeed::image;

namespace {

std::string make_tiff(const Pixels& pixels, int compression, int photometric) {
  const TemporaryFolder folder;
  TIFF* tiff = TIFFOpen((folder / "a.tiff").c_str(), "w");
  for (const auto& [tag, value] : {std::pair{TIFFTAG_IMAGEWIDTH, pixels.width},
                                   {TIFFTAG_IMAGELENGTH, pixels.height},
                                   {TIFFTAG_BITSPERSAMPLE, 8},
                                   {TIFFTAG_SAMPLESPERPIXEL, pixels.channels},
                                   {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                                   {TIFFTAG_ROWSPERSTRIP, 8},
                                   {TIFFTAG_ORIENTATION, 6},
                                   {TIFFTAG_COMPRESSION, compression},
                                   {TIFFTAG_PHOTOMETRIC, photometric}}) {
    TIFFSetField(tiff, tag, value);
  }
  for (int y = 0; y < pixels.height; ++y) TIFFWriteScanline(tiff, const_cast<std::uint8_t*>(pixels.row(y)), y, 0);
  TIFFClose(tiff);
  return read_file(folder / "a.tiff");
}

std::string make_gif(const Pixels& grey) {
  const TemporaryFolder folder;
  GifFileType* gif = EGifOpenFileName((folder / "a.gif").c_str(), false, nullptr);
  ColorMapObject* colors = GifMakeMapObject(256, nullptr);
  EGifPutScreenDesc(gif, grey.width + 2, grey.height + 2, 8, 0, colors);
  EGifPutImageDesc(gif, 1, 1, grey.width, grey.height, true, nullptr);
  for (int y = 0; y < grey.height; ++y) EGifPutLine(gif, const_cast<std::uint8_t*>(grey.row(y)), grey.width);
  EGifCloseFile(gif, nullptr);
  GifFreeMapObject(colors);
  return read_file(folder / "a.gif");
}

std::string make_webp(const Pixels& rgb) {
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeRGB(rgb.row(0), rgb.width, rgb.height, static_cast<int>(rgb.stride), 80, &bytes);
  std::string file(reinterpret_cast<const char*>(bytes), size);
  WebPFree(bytes);
  return file;
}

/// 9 by 5 pixels. Noise serves as the palette, and as pixels or runs.
std::string make_bmp(std::uint32_t bits, std::uint32_t compression, const Pixels& filling) {
  const std::array<std::uint32_t, 13> header = {0, 0, 118, 40, 9, 5, bits << 16 | 1, compression, 0, 0, 0, 16, 0};
  return "BM" + std::string(text_of(std::as_bytes(std::span(header)))) + rows_of(filling);
}

std::vector<std::string> sound_files() {
  Rng rng{0};
  Scratch scratch;
  const Canvas rgb = noise({37, 21}, 3, rng, scratch);
  const Canvas grey = noise({20, 19}, 1, rng, scratch);
  std::vector<std::string> files = {make_jpeg(rgb, {2, 2}),
                                    make_jpeg(rgb, {2, 1, true}),
                                    make_jpeg(grey, {.arithmetic = true}),
                                    make_jpeg(rgb, {.restart_interval = 2}),
                                    std::string(text_of(encode_jpeg(rgb, 50, 6, scratch))),
                                    std::string(text_of(encode_png(rgb, 3, scratch))),
                                    std::string(text_of(encode_pnm(grey, 8, scratch))),
                                    "P3 2 2 1000 1 2 3 4 5 6 7 8 9 10 11 12\n",
                                    "P4 9 2 abcd",
                                    make_webp(rgb),
                                    make_gif(grey),
                                    make_tiff(rgb, COMPRESSION_LZW, PHOTOMETRIC_RGB),
                                    make_tiff(grey, COMPRESSION_NONE, PHOTOMETRIC_MINISWHITE),
                                    make_tiff(rgb, COMPRESSION_NONE, PHOTOMETRIC_CIELAB),
                                    make_bmp(24, 0, grey),
                                    make_bmp(4, 0, grey),
                                    make_bmp(32, 3, grey),
                                    make_bmp(8, 1, rgb),
                                    make_bmp(4, 2, rgb)};
  return files;
}

std::string corrupted(std::string file, Rng& rng) {
  if (rng.chance(0.2)) return file.substr(0, rng.below(file.size()));
  for (std::uint64_t changes = 1 + rng.below(3); changes > 0; --changes) {
    // Headers lie at the start, and in a TIFF at the end.
    const std::size_t at = rng.below(rng.chance(0.5) ? file.size() : std::min<std::size_t>(file.size(), 200));
    file[rng.chance(0.8) ? at : file.size() - 1 - at] =
        static_cast<char>(rng.chance(0.5) ? rng.next() : rng.below(4) - 1);
  }
  return file;
}

std::optional<std::string> try_decode(const Encoded& encoded, DecodeMode mode, const Rect& region) {
  Scratch scratch;
  try {
    return rows_of(encoded.decode(mode, region, scratch));
  } catch (const SampleError&) {
    return std::nullopt;
  }
}

}  // namespace

TEST_CASE("a corrupt image is a SampleError or decodes, and which does not depend on the crop") {
  const Limits limits = {.pixels = 1 << 18, .sample_bytes = 1 << 24};
  const std::uint64_t rounds = parse_number(environment_variable("DLFEED_CORRUPTION_ROUNDS").value_or("300")).value();
  const std::vector<std::string> files = sound_files();
  for (std::size_t kind = 0; kind < files.size(); ++kind) {
    CAPTURE(kind);
    REQUIRE(try_decode(Encoded(bytes_of(files[kind]), limits), DecodeMode::kRgb, {0, 0, 1, 1}));
    for (std::uint64_t round = 0; round < rounds; ++round) {
      Rng rng{kind, round};
      // Memory of just the file's size, so that a sanitizer sees any read beyond it.
      const std::string corrupt = corrupted(files[kind], rng);
      const std::vector<char> file(corrupt.begin(), corrupt.end());
      std::optional<Encoded> encoded;
      if (!message_of<SampleError>([&] { encoded.emplace(std::as_bytes(std::span(file)), limits); }).empty()) continue;

      CAPTURE(round);
      const auto mode = static_cast<DecodeMode>(rng.below(3));
      const Size size = encoded->size();
      REQUIRE((encoded->orientation() >= 1 && encoded->orientation() <= 8));
      REQUIRE(try_decode(*encoded, mode, {0, 0, size.width, size.height}).has_value() ==
              try_decode(*encoded, mode, random_region(size, rng)).has_value());
    }
  }
}
