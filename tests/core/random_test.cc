#include "dlfeed/random.h"

#include <array>

#include "tests/support/catch.h"

using dlfeed::Rng;

TEST_CASE("the generator is SplitMix64, so draws are the same in every release") {
  // With no key, the state is SplitMix64's first output for seed 0, 0xe220a8397b1dcdaf. The rest was worked out with
  // Python's integers.
  CHECK(Rng(std::initializer_list<std::uint64_t>()).next() == 0xa706dd2f4d197e6f);
  Rng rng{1, 2};
  CHECK(rng.next() == 0x7f5d1226a94f47ce);
  CHECK(rng.below(1000) == 745);
  CHECK(rng.uniform() == 0.13310698000630383);
}

TEST_CASE("below favours no result, even where the count nearly fills 64 bits") {
  // Without rejection, multiples of 3 would come half the time.
  constexpr std::uint64_t kCount = std::uint64_t{3} << 62;
  Rng rng{0};
  std::array<int, 3> counts{};
  for (int i = 0; i < 30000; ++i) ++counts.at(rng.below(kCount) % 3);
  for (const int count : counts) CHECK(std::abs(count - 10000) < 400);  // Five standard deviations.
}
