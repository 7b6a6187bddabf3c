#include <algorithm>

#include "image/render.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"

namespace dlfeed::image {

extern const Kernels kEmulatedAvx512Kernels;

namespace {

/// Often on or beside a multiple of a vector's width.
int random_length(Rng& rng, int most) {
  const auto length = static_cast<int>(rng.below(most)) + 1;
  return rng.chance(0.5) ? length : std::clamp(length / 16 * 16 + static_cast<int>(rng.below(3)) - 1, 1, most);
}

void crop_and_flip(Axis& axis, Rng& rng) {
  const int length = rng.chance(0.5) ? axis.length() : random_length(rng, axis.length());
  axis.crop(static_cast<int>(rng.below(axis.length() - length + 1)), length);
  if (rng.chance(0.5)) axis.flip();
}

Geometry random_geometry(Size source, Rng& rng) {
  Geometry geometry(source);
  geometry.filter = static_cast<Filter>(rng.below(6));
  for (Axis* axis : {&geometry.x, &geometry.y}) {
    crop_and_flip(*axis, rng);
    if (rng.chance(0.9)) axis->resize(random_length(rng, axis == &geometry.x ? 130 : 12));
    crop_and_flip(*axis, rng);
  }
  return geometry;
}

/// With the bytes around the target, which must stay as they are.
std::string render_with(const Kernels& kernels, const Pixels& source, const Geometry& geometry, Target target,
                        std::size_t offset) {
  Scratch scratch;
  const Size size = geometry.size();
  const std::span<std::byte> memory =
      scratch.allocate(offset + size_of(target.dtype) * size.height * size.width * source.channels + 64);
  std::ranges::fill(memory, std::byte{0xA5});
  target.data = &memory[offset];
  const Renderer renderer(geometry, scratch, kernels);
  renderer.render({source.crop(renderer.region())}, target);
  return std::string(text_of(memory));
}

}  // namespace

TEST_CASE("every SIMD version gives the bytes of the plain loops") {
  std::vector<const Kernels*> versions = usable_kernels();
  REQUIRE(versions.back() == &kPlainKernels);
  versions.back() = &kEmulatedAvx512Kernels;
  constexpr std::array kDTypes = {DType::kUInt8, DType::kFloat32, DType::kFloat16, DType::kBFloat16};
  constexpr std::array kSubtract = {123.675F, 0.0F, -3.5F, 255.0F, 7.0F};
  constexpr std::array kMultiply = {0.0171F, 1.0F / 255, 300.0F, -1e-6F, 1.0F};

  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    Rng rng{seed};
    Scratch scratch;
    const int channels = rng.chance(0.6) ? 3 : static_cast<int>(rng.below(5)) + 1;
    const Canvas source =
        noise({random_length(rng, 30), random_length(rng, rng.chance(0.3) ? 700 : 200)}, channels, rng, scratch);
    const Geometry geometry = random_geometry(source.size(), rng);
    Target target = {.dtype = kDTypes.at(rng.below(4)), .planar = rng.chance(0.6)};
    if (target.dtype != DType::kUInt8) {
      target.subtract = std::span(kSubtract).first(channels);
      target.multiply = std::span(kMultiply).first(channels);
    }
    const std::size_t offset = rng.chance(0.7) ? 64 : 4 * rng.below(16);

    const std::string expected = render_with(kPlainKernels, source, geometry, target, offset);
    for (const Kernels* kernels : versions) {
      CAPTURE(seed, kernels->name);
      REQUIRE((render_with(*kernels, source, geometry, target, offset) == expected));
    }
  }
}

TEST_CASE("the plain loops halve a row with the weights 1/8, 3/8, 3/8 and 1/8") {
  constexpr std::array<std::uint8_t, 6> kRow = {0, 70, 80, 160, 240, 100};
  Geometry geometry({1, 6});
  geometry.filter = Filter::kBilinear;
  geometry.x.resize(3);
  Scratch scratch;
  const Canvas halved({1, 3}, Color::kGrey, DType::kUInt8, scratch);
  Renderer(geometry, scratch, kPlainKernels)
      .render({{std::as_bytes(std::span(kRow)).data(), 6, 1, 1, DType::kUInt8, 6}}, {.data = halved.bytes.data()});
  // At the edges the three weights that are left are sevenths: 290/7, 1030/8 and 1180/7.
  CHECK(std::vector<int>(halved.row(0), halved.row(0) + 3) == std::vector{41, 129, 169});
}

}  // namespace dlfeed::image
