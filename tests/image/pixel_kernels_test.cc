#include <functional>
#include <vector>

#include "core/cast.h"
#include "image/kernels/kernels.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"

namespace dlfeed::image {

extern const Kernels kEmulatedAvx512Kernels;

namespace {

constexpr std::size_t kStride = 320;
constexpr std::size_t kRows = 12;

using Levels = std::vector<std::uint8_t>;

/// Rows of noise, and what a kernel is to make of them. The same seed gives the same.
struct Trial {
  explicit Trial(std::uint64_t seed) : rng{seed}, count(1 + rng.below(200)), in(kRows * kStride), out(4 * kStride) {
    for (std::uint8_t& level : in) level = static_cast<std::uint8_t>(rng.chance(0.7) ? rng.next() : 255 * rng.below(2));
  }

  float factor() { return static_cast<float>(rng.uniform(0, 3)); }
  RgbJob rgb() {
    out = in;
    return {out.data(), kStride, count};
  }
  /// Kernels may write beyond the count.
  Levels result() const {
    Levels rows;
    for (std::size_t row = 0; row < 4; ++row) rows.insert(rows.end(), &out[row * kStride], &out[row * kStride + count]);
    return rows;
  }

  Rng rng;
  std::size_t count;
  Levels in;
  Levels out;
};

void hold_against_plain(const std::function<void(const PixelKernels&, Trial&)>& run) {
  std::vector<const Kernels*> versions = usable_kernels();
  versions.back() = &kEmulatedAvx512Kernels;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Trial expected(seed);
    run(kPlainKernels.pixels, expected);
    for (const Kernels* kernels : versions) {
      Trial trial(seed);
      run(kernels->pixels, trial);
      CAPTURE(seed, kernels->name);
      REQUIRE(trial.result() == expected.result());
    }
  }
}

}  // namespace

TEST_CASE("every SIMD version changes colours as the plain loops do") {
  hold_against_plain(
      [](auto& kernels, Trial& t) { kernels.look_up(&t.in[kStride], t.count, t.in.data(), t.out.data()); });
  hold_against_plain([](auto& kernels, Trial& t) { kernels.luma({t.in.data(), kStride, t.count}, t.out.data()); });
  hold_against_plain([](auto& kernels, Trial& t) { kernels.saturate(t.rgb(), t.factor()); });
  hold_against_plain(
      [](auto& kernels, Trial& t) { kernels.turn_hue(t.rgb(), static_cast<int>(t.rng.below(255)) - 127); });
}

TEST_CASE("every SIMD version sharpens and blurs as the plain loops do") {
  hold_against_plain(
      [](auto& kernels, Trial& t) { kernels.sharpen(&t.in[kStride + 1], kStride, t.count, t.factor(), t.out.data()); });
  hold_against_plain([](auto& kernels, Trial& t) {
    constexpr std::array kWeights = {0.34F, 0.2F, 0.1F, 0.03F};
    const Bell bell = {kWeights.data(), t.rng.below(4)};
    std::array<const std::uint8_t*, 7> rows{};
    for (const std::uint8_t*& row : rows) row = &t.in[t.rng.below(kRows) * kStride];
    std::vector<float> between(kStride);
    kernels.blur_down(&rows[3], bell, t.count + 6, between.data());
    kernels.blur_across(&between[3], bell, t.count, t.out.data());
  });
}

TEST_CASE("every SIMD version warps as the plain loops do") {
  const auto warp = GENERATE(&PixelKernels::warp_nearest, &PixelKernels::warp_bilinear, &PixelKernels::warp_bicubic);
  hold_against_plain([warp](const PixelKernels& kernels, Trial& t) {
    const auto place = [&](double low, double high) {
      return static_cast<std::uint32_t>(static_cast<std::int32_t>(t.rng.uniform(low, high) * (1 << kPlaceBits)));
    };
    (kernels.*warp)({t.in.data(), kStride, 70, kRows, 1 + static_cast<int>(t.rng.below(4)), place(-2, 72),
                     place(-2, 14), place(-0.5, 0.5), place(-0.1, 0.1), t.count, t.out.data(), kStride});
  });
}

TEST_CASE("every SIMD version warps exactly, interpolates and widens as the plain loops do") {
  hold_against_plain([](const PixelKernels& kernels, Trial& t) {
    const auto places = [&](double step, double length) {
      return ExactPlaces{t.rng.uniform(-step, step), t.rng.uniform(-2, 2), t.rng.uniform(0, length),
                         1 << t.rng.below(3)};
    };
    const WarpJob image = {.pixels = t.in.data(),
                           .stride = kStride,
                           .width = 70,
                           .height = kRows,
                           .channels = 1 + static_cast<int>(t.rng.below(4)),
                           .count = t.count,
                           .out = t.out.data(),
                           .out_stride = kStride};
    kernels.warp_exactly({image, 3, places(0.5, 70), places(0.1, kRows)});
  });
  hold_against_plain([](auto& kernels, Trial& t) {
    kernels.interpolate(t.in.data(), &t.in[kStride], t.count, t.factor() - 1, t.out.data());
  });
  hold_against_plain([](const PixelKernels& kernels, Trial& t) {
    std::vector<std::uint32_t> tables(768);
    for (std::uint32_t& value : tables) value = static_cast<std::uint32_t>(t.rng.next());
    std::vector<std::uint32_t> out(t.count);
    kernels.widen({t.in.data(), t.count, tables.data(), 1 + 2 * t.rng.below(2), out.data(), t.rng.chance(0.5)});
    for (std::size_t i = 0; i < 4 * t.count; ++i)
      t.out[i % 4 * kStride + i / 4] = static_cast<std::uint8_t>(out[i / 4] >> (i % 4 * 8));
  });
}

TEST_CASE("every SIMD version splits pixels of 32-bit values into planes") {
  const std::size_t count = GENERATE(1, 16, 255, 512, 777);
  Scratch scratch;
  const std::span<std::uint32_t> pixels = scratch.allocate<std::uint32_t>(3 * count);
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<std::uint32_t>(i % 3 * count + i / 3);
  for (const Kernels* kernels : usable_kernels()) {
    const std::span<std::uint32_t> planes = scratch.allocate<std::uint32_t>(3 * count);
    kernels->pixels.split_words(pixels.data(), count, planes.data());
    kernels->finish();
    for (std::size_t i = 0; i < planes.size(); ++i) REQUIRE(planes[i] == i);
  }
}

TEST_CASE("every SIMD version mixes as the plain loops do") {
  const DType dtype = GENERATE(DType::kUInt8, DType::kFloat32, DType::kFloat16, DType::kBFloat16);
  hold_against_plain([dtype](const PixelKernels& kernels, Trial& t) {
    const std::size_t values = t.count / size_of(dtype);
    std::vector<float> others(&t.in[kStride], &t.in[2 * kStride]);
    cast_elements(t.in.data(), DType::kUInt8, t.out.data(), dtype, values);
    kernels.mix({dtype, reinterpret_cast<std::byte*>(t.out.data()), others.data(), values, t.factor() / 3});
    cast_elements(others.data(), DType::kFloat32, &t.out[kStride], DType::kUInt8, values);
  });
}

}  // namespace dlfeed::image
