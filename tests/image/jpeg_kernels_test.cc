#include <algorithm>
#include <array>
#include <string>

#include "core/bytes.h"
#include "dlfeed/random.h"
#include "dlfeed/scratch.h"
#include "image/jpeg/kernels.h"
#include "tests/support/catch.h"

namespace dlfeed::image::jpeg {

extern const Kernels kEmulatedAvx512Kernels;
extern const Kernels kEmulatedNeonKernels;

namespace {

std::vector<const Kernels*> simd_versions() {
  std::vector<const Kernels*> versions = usable_kernels();
  versions.back() = &kEmulatedAvx512Kernels;
  versions.push_back(&kEmulatedNeonKernels);
  return versions;
}

using Row = std::vector<std::uint8_t>;

Row random_row(std::size_t count, Rng& rng) {
  Row row(count);
  for (std::uint8_t& byte : row) byte = static_cast<std::uint8_t>(rng.next());
  return row;
}

std::array<Row, 3> converted(const Kernels& kernels, ColorJob job) {
  job.plane_stride = job.count + kColorSlack;
  Row out(3 * job.plane_stride);
  job.out = out.data();
  kernels.to_rgb(job);
  const auto plane = [&](std::size_t c) {
    return Row(&out[c * job.plane_stride], &out[c * job.plane_stride + job.count]);
  };
  return {plane(0), plane(1), plane(2)};
}

}  // namespace

TEST_CASE("unstuffing drops the zero after each 0xFF, and stops at a marker") {
  const Row in = {1, 0xFF, 0, 0, 0xFF, 0, 2, 0xFF, 0xD9, 3};
  Row out(in.size());
  const Unstuffed done = unstuff(in.data(), in.size(), out.data());
  CHECK(done.read == 7);
  out.resize(done.written);
  CHECK(out == Row{1, 0xFF, 0, 0xFF, 2});
}

TEST_CASE("every version of unstuffing gives the bytes of the plain loop") {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Rng rng{seed};
    Row in = random_row(rng.below(400), rng);
    const double share = rng.uniform() * rng.uniform();
    for (std::size_t i = 0; i + 1 < in.size(); ++i) {
      if (in[i] != 0xFF && !rng.chance(share)) continue;
      in[i] = 0xFF;
      if (rng.chance(0.99)) in[++i] = 0;
    }
    Row expected(in.size());
    const Unstuffed plain = unstuff(in.data(), in.size(), expected.data());
    for (const Kernels* kernels : simd_versions()) {
      CAPTURE(seed, kernels->name);
      Row out(in.size());
      const Unstuffed done = kernels->unstuff(in.data(), in.size(), out.data());
      REQUIRE((done.read == plain.read && done.written == plain.written));
      REQUIRE(std::equal(out.begin(), out.begin() + done.written, expected.begin()));
      out.resize(in.size() + 64, 0xFF);
      REQUIRE(kernels->count_stuffing(out.data(), done.written) == done.read - done.written);
    }
  }
}

TEST_CASE("every version of the IDCT gives the samples and the verdict of the plain loop") {
  int declined = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Rng rng{seed};
    std::array<std::int16_t, 128> blocks{};
    std::array<std::uint16_t, 64> quantiser{};
    const int bits = 2 + static_cast<int>(rng.below(11));
    for (std::int16_t& value : blocks)
      value = static_cast<std::int16_t>(rng.chance(0.5) ? 0 : static_cast<std::int16_t>(rng.next()) >> (16 - bits));
    // Some blocks have only their first four rows and columns, or one more coefficient.
    const std::uint64_t spared = rng.below(128);
    for (std::size_t i = 0; i < 64 && seed % 3 == 0; ++i) {
      if ((i / 8 >= 4 || i % 8 >= 4) && i != spared) blocks[kZigzag[i / 8][i % 8]] = 0;
    }
    for (std::uint16_t& value : quantiser) value = static_cast<std::uint16_t>(rng.below(seed % 10 == 0 ? 65536 : 4));
    const auto transformed = [&](const Kernels& kernels) {
      alignas(64) std::array<std::int16_t, 128> coefficients = blocks;
      Row samples(std::size_t{8} * 20);
      const BlockTarget target = {quantiser.data(), samples.data(), 9, 20};
      const bool is_within_limit = kernels.idct({coefficients.data(), 2, &target, 1});
      REQUIRE(std::ranges::count(coefficients, 0) == 128);
      return is_within_limit ? samples : Row();
    };
    const Row expected = transformed(kPlainKernels);
    declined += expected.empty() ? 1 : 0;
    for (const Kernels* kernels : simd_versions()) {
      CAPTURE(seed, kernels->name);
      REQUIRE((transformed(*kernels) == expected));
    }
  }
  CHECK(declined > 50);
  CHECK(declined < 300);
}

TEST_CASE("every version of the colour conversion gives the plain loop's result for each Cb and Cr") {
  Row cb(65536);
  Row cr(65536);
  for (std::size_t i = 0; i < cb.size(); ++i)
    std::tie(cb[i], cr[i]) = std::pair<std::uint8_t, std::uint8_t>(i % 256, i / 256);
  // What is added to luma shows in full at one of these two.
  for (const int level : {0, 255}) {
    const Row luma(cb.size(), static_cast<std::uint8_t>(level));
    const ColorJob job = {luma.data(), {cb.data(), cr.data()}, {}, false, false, false, cb.size(), nullptr, 0};
    for (const Kernels* kernels : simd_versions()) REQUIRE((converted(*kernels, job) == converted(kPlainKernels, job)));
  }
}

TEST_CASE("every version of upsampling gives the plain loop's result") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Rng rng{seed};
    const std::size_t count = 1 + rng.below(200);
    const std::size_t stride = count + kColorSlack + 1;
    const Row rows = random_row(5 * stride, rng);
    const auto row = [&](std::size_t i) { return &rows[i * stride + 1]; };
    const ColorJob job = {row(0),          {row(1), row(2)}, {row(3), row(4)},
                          rng.chance(0.5), rng.chance(0.5),  rng.chance(0.5),
                          count,           nullptr,          0};
    for (const Kernels* kernels : simd_versions()) {
      CAPTURE(seed, kernels->name);
      REQUIRE((converted(*kernels, job) == converted(kPlainKernels, job)));
    }
  }
}

}  // namespace dlfeed::image::jpeg
