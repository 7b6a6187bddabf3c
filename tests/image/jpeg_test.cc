#include "image/decode.h"
#include "image/render.h"
#include "tests/image/files.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"

using namespace dlfeed;
using namespace dlfeed::image;

TEST_CASE("a JPEG's crop has the pixels of its whole decode") {
  constexpr std::array<std::pair<int, int>, 7> kSamplings = {{{1, 1}, {2, 1}, {1, 2}, {2, 2}, {2, 2}, {4, 1}, {3, 2}}};
  const Limits limits;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Rng rng{seed};
    Scratch scratch;
    const auto [across, down] = kSamplings.at(rng.below(kSamplings.size()));
    const Size size = {1 + static_cast<int>(rng.below(90)),
                       1 + static_cast<int>(rng.below(rng.chance(0.2) ? 20 : 100))};
    const int channels = rng.chance(0.8) ? 3 : rng.chance(0.5) ? 1 : 4;
    const std::string file = make_jpeg(noise(size, channels, rng, scratch),
                                       {across, down, rng.chance(0.3), rng.chance(0.2), rng.chance(0.2) ? 3U : 0U});

    const Encoded encoded(bytes_of(file), limits);
    const Pixels whole = encoded.decode(DecodeMode::kRgb, scratch);
    for (int i = 0; i < 25; ++i) {
      const Rect region = random_region(size, rng);
      CAPTURE(seed, across, down, size.width, size.height, region.left, region.top, region.width, region.height);
      REQUIRE((rows_of(encoded.decode(DecodeMode::kRgb, region, scratch)) == rows_of(whole.crop(region))));
    }
  }
}

TEST_CASE("resampling a JPEG band by band gives the bytes of resampling it whole") {
  const Limits limits;
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Rng rng{seed};
    Scratch scratch;
    const Size size = {1 + static_cast<int>(rng.below(400)), 1 + static_cast<int>(rng.below(40))};
    const std::string file = make_jpeg(noise(size, 3, rng, scratch), {2, rng.chance(0.5) ? 2 : 1});
    const Encoded encoded(bytes_of(file), limits);

    Geometry geometry(size);
    geometry.filter = static_cast<Filter>(rng.below(6));
    const Rect crop = random_region(size, rng);
    geometry.y.crop(crop.top, crop.height);
    if (rng.chance(0.5)) geometry.y.flip();
    // Odd multiples put some outputs right on a row.
    geometry.y.resize(rng.chance(0.3) ? 3 * crop.height : 1 + static_cast<int>(rng.below(rng.chance(0.5) ? 6 : 300)));
    geometry.x.resize(crop.width);
    if (rng.chance(0.5)) geometry.y.flip();

    const Renderer renderer(geometry, scratch);
    const Canvas banded(geometry.size(), Color::kRgb, DType::kUInt8, scratch);
    renderer.render(encoded, DecodeMode::kRgb, {.data = banded.bytes.data()});
    const Canvas at_once(geometry.size(), banded, scratch);
    renderer.render({encoded.decode(DecodeMode::kRgb, scratch).crop(renderer.region())},
                    {.data = at_once.bytes.data()});
    CAPTURE(seed);
    REQUIRE((rows_of(banded) == rows_of(at_once)));
  }
}
