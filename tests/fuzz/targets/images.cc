#include "dlfeed/error.h"
#include "image/decode.h"
#include "image/orientation.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {

// A BMP or a PNM. Of a JPEG or a PNG, only the markers, chunks and EXIF data that we read ourselves.
bool images(Bytes input) try {
  using namespace image;
  const std::vector file(input.begin(), input.end());
  if (!kBmp.recognises(file) && !kPnm.recognises(file) && !kJpeg.recognises(file) && !kPng.recognises(file))
    return false;
  const Encoded encoded(file, kLimits);
  const int orientation = encoded.orientation();
  expect(orientation >= 1 && orientation <= 8, "an orientation is from 1 to 8");
  if (&encoded.codec() != &kBmp && &encoded.codec() != &kPnm) return true;

  static Scratch scratch;
  scratch.reset();
  constexpr std::array kModes = {DecodeMode::kRgb, DecodeMode::kGrey, DecodeMode::kUnchanged};
  const Pixels pixels =
      turn_upright(encoded.decode(kModes[file.size() % kModes.size()], scratch), orientation, scratch);
  for (int y = 0; y < pixels.height; ++y) touch({pixels.row<std::byte>(y), pixels.row_bytes()});
  return true;
} catch (const SampleError&) {
  return false;
}

}  // namespace dlfeed::fuzz
