#include "core/repacked_images.h"
#include "dlfeed/error.h"
#include "tests/fuzz/target.h"
#include "tests/image/png_checks.h"

namespace dlfeed::fuzz {

// What both decode must be the same.
bool png(Bytes input) try {
  using namespace image;
  const std::vector file(input.begin(), input.end());
  if (!kPng.recognises(file)) return false;
  const Encoded encoded(file, kLimits);
  static Scratch scratch;
  scratch.reset();
  encoded.decode(DecodeMode::kUnchanged, {0, 0, 1, 1}, scratch);
  const std::optional<std::string> whole = whole_by_libpng(file);
  Rng rng{checksum(input)};
  expect(!whole || has_pixels_of(encoded, *whole, rng, scratch), "the pixels are libpng's");
  return true;
} catch (const SampleError&) {
  return false;
}

bool tiles(Bytes input) try {
  using namespace image;
  const std::vector file(input.begin(), input.end());
  if (!is_tiled(file)) return false;
  Rng rng{checksum(input)};
  const BlindChecksums blind;
  const Encoded encoded(file, kLimits);
  static Scratch scratch;
  scratch.reset();
  const Pixels pixels =
      encoded.decode(static_cast<DecodeMode>(rng.below(3)), random_region(encoded.size(), rng), scratch);
  for (int y = 0; y < pixels.height; ++y) touch({pixels.row<std::byte>(y), pixels.row_bytes()});
  return true;
} catch (const SampleError&) {
  return false;
}

}  // namespace dlfeed::fuzz
