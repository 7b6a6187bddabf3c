#include "samplers/permutation.h"

#include "tests/support/catch.h"

using namespace dlfeed;

TEST_CASE("a permutation holds every index once") {
  const std::uint64_t size = GENERATE(0, 1, 2, 7, 4096, 4097, 4160, 65537, 100'003);
  const samplers::Permutation permutation(size, Rng{size});
  std::vector<int> seen(size);
  for (std::uint64_t place = 0; place < size; ++place) ++seen.at(permutation.index(place));
  CHECK(std::ranges::count(seen, 1) == std::ssize(seen));
}
