// Python's tests hold a DeferredImage against Pillow. These hold what it notes against doing each step at once, and so
// also take it through the sanitizers.

#include "image/deferred_image.h"

#include "image/orientation.h"
#include "image/warp.h"
#include "tests/image/jpeg_checks.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"

namespace dlfeed::image {
namespace {

Canvas written(const DeferredImage& image, Scratch& scratch) {
  const Canvas canvas(image.size(), Color::kRgb, DType::kUInt8, scratch);
  image.write({.data = canvas.bytes.data()}, scratch);
  return canvas;
}

DeferredImage::Resize random_resize(Size source, Rng& rng) {
  const auto filter = static_cast<Filter>(rng.below(6));
  const auto part_of = [&](int length) -> std::optional<Interval> {
    if (filter == Filter::kNearest || rng.chance(0.6)) return std::nullopt;
    return Interval{static_cast<float>(rng.uniform(0, 0.4) * length), static_cast<float>(rng.uniform(0.6, 1) * length)};
  };
  return {{1 + static_cast<int>(rng.below(90)), 1 + static_cast<int>(rng.below(90))},
          filter,
          part_of(source.width),
          part_of(source.height),
          rng.chance(0.5)};
}

/// Notes one change in `image`, and returns `pixels` with the same change made.
Pixels change_both(DeferredImage& image, const Pixels& pixels, Rng& rng, Scratch& scratch) {
  constexpr int kMirrored = 2;
  constexpr int kUpsideDown = 4;
  constexpr int kTransposed = 5;
  switch (rng.below(image.is_resized() ? 4 : 5)) {
    case 0: {
      const Rect rect = random_region(image.size(), rng);
      image.crop(rect);
      return pixels.crop(rect);
    }
    case 1:
      image.flip_horizontally();
      return turn_upright(pixels, kMirrored, scratch);
    case 2:
      image.flip_vertically();
      return turn_upright(pixels, kUpsideDown, scratch);
    case 3:
      image.transpose();
      return turn_upright(pixels, kTransposed, scratch);
    default: {
      const DeferredImage::Resize resize = random_resize(image.size(), rng);
      DeferredImage alone(pixels, nullptr);
      image.resize(resize);
      alone.resize(resize);
      return written(alone, scratch);
    }
  }
}

}  // namespace

TEST_CASE("a deferred JPEG gives what each step gives in turn on libjpeg's pixels") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Scratch scratch;
    Rng rng{seed};
    const std::string file = make_jpeg(noise({61, 83}, rng.chance(0.2) ? 1 : 3, rng, scratch), {});
    const jpeg::OneFileMemory memory;
    std::optional<DeferredImage> image = DeferredImage::of_jpeg(bytes_of(file), nullptr, memory, scratch);
    if (jpeg::chosen_kernels() == nullptr) return;  // This CPU has no decoder of ours.
    DeferredImage& deferred = image.value();
    deferred.convert_to_rgb(scratch);
    Pixels expected = jpeg::whole_by_libjpeg(bytes_of(file), scratch).value();
    for (int step = 0; step < 5; ++step) expected = change_both(deferred, expected, rng, scratch);
    CAPTURE(seed);
    REQUIRE(rows_of(written(deferred, scratch)) == rows_of(expected));
    REQUIRE(rows_of(written(DeferredImage(deferred.planes(scratch)), scratch)) == rows_of(expected));
  }
}

TEST_CASE("a JPEG is deferred only if it is whole, and is scanned only once") {
  if (jpeg::chosen_kernels() == nullptr) return;
  Scratch scratch;
  Rng rng{1};
  const std::string file = make_jpeg(noise({64, 64}, 3, rng, scratch), {});
  const jpeg::OneFileMemory memory;
  const auto open = [&](std::size_t bytes) {
    return DeferredImage::of_jpeg(bytes_of(file).first(bytes), nullptr, memory, scratch);
  };
  CHECK_FALSE(open(file.size()).value().was_remembered());
  CHECK(open(file.size()).value().was_remembered());
  CHECK_FALSE(open(file.size() - 1));
  CHECK_FALSE(open(file.size() / 2));
}

TEST_CASE("levels are written as their values, planar or not, and as BGR") {
  Scratch scratch;
  Rng rng{2};
  const Canvas source = noise({5, GENERATE(7, 32)}, 3, rng, scratch);
  const DeferredImage image(DeferredImage(source, nullptr).planes(scratch));
  const std::size_t area = source.bytes.size() / 3;
  const std::span<std::uint32_t> values = scratch.allocate<std::uint32_t>(768);
  for (std::uint32_t& value : values) value = static_cast<std::uint32_t>(rng.next());

  const bool planar = GENERATE(false, true);
  const std::span<std::uint32_t> out = scratch.allocate<std::uint32_t>(3 * area);
  image.write({.data = reinterpret_cast<std::byte*>(out.data()),
               .dtype = DType::kFloat32,
               .planar = planar,
               .values = values,
               .streams = true},
              scratch);
  const std::span<std::byte> reversed = scratch.allocate(3 * area);
  image.write({.data = reversed.data(), .reverses_channels = true}, scratch);
  for (std::size_t i = 0; i < 3 * area; ++i) {
    REQUIRE(out[planar ? i % 3 * area + i / 3 : i] == values[i % 3 * 256 + source.row(0)[i]]);
    REQUIRE(reversed[i / 3 * 3 + 2 - i % 3] == source.bytes[i]);
  }
}

TEST_CASE("the exact warp of bytes is within a level of the general one") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Scratch scratch;
    Rng rng{seed};
    const Canvas source = noise({23, 37}, 3, rng, scratch);
    const Affine::Axis x = {rng.uniform(-2, 2), rng.uniform(-1, 1), rng.uniform(-9, 40)};
    const Affine::Axis y = {rng.uniform(-1, 1), rng.uniform(-2, 2), rng.uniform(-9, 30)};
    const Affine affine = {
        seed % 3 == 0 ? Affine::Axis{1, 0, 2} : x, seed % 3 == 1 ? Affine::Axis{0, 1, -3} : y, {30, 41}};
    const Interpolation interpolation = seed % 2 == 0 ? Interpolation::kBilinear : Interpolation::kBicubic;
    const std::array<std::uint8_t, 3> fill = {1, 2, 3};
    const Canvas exact =
        written(DeferredImage(warp_bytes_exactly(source, affine, interpolation, fill.data(), scratch)), scratch);
    const Pixels general = warp_any(source, affine, interpolation, fill.data(), scratch);
    CAPTURE(seed);
    for (std::size_t i = 0; i < exact.bytes.size(); ++i) REQUIRE(std::abs(exact.row(0)[i] - general.row(0)[i]) <= 1);
  }
}

}  // namespace dlfeed::image
