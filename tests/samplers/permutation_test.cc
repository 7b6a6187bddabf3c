#include "samplers/permutation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <random>

#include "tests/support/catch.h"

using namespace dlfeed;

namespace {

using Indices = std::vector<std::uint64_t>;

/// An epoch's order. A statistic needs only a few hundred places of it.
using Shuffle = std::function<std::function<std::uint64_t(std::uint64_t)>(std::uint64_t size, std::uint64_t epoch)>;

const Shuffle kOurs = [](std::uint64_t size, std::uint64_t epoch) {
  return [order = samplers::Permutation(size, Rng{0, epoch})](std::uint64_t place) { return order.index(place); };
};

const Shuffle kStandard = [](std::uint64_t size, std::uint64_t epoch) {
  Indices order(size);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937_64(epoch));
  return [kept = std::move(order)](std::uint64_t place) { return kept[place]; };
};

/// A weak shuffle, which the statistics must expose.
const Shuffle kAffine = [](std::uint64_t size, std::uint64_t epoch) {
  Rng rng{epoch};
  std::uint64_t factor = 0;
  while (std::gcd(factor, size) != 1) factor = rng.below(size);
  return [=, offset = rng.below(size)](std::uint64_t place) { return (factor * place + offset) % size; };
};

/// Counts pairs of numbers below `size` in up to 32 by 32 cells, by their high or their low digits.
class Table {
 public:
  Table(std::uint64_t size, bool by_low_digits)
      : size_(size), side_(std::min<std::uint64_t>(size, 32)), by_low_digits_(by_low_digits) {}

  void add(std::uint64_t a, std::uint64_t b) { ++counts_[cell(a) * 32 + cell(b)]; }

  /// How many standard deviations chi-squared lies above its mean, where the second of a pair is uniform whatever the
  /// first is; or with `distinct`, uniform over all numbers but the first.
  double excess(bool distinct) const {
    std::array<double, 32> widths{};
    for (std::uint64_t number = 0; number < size_; ++number) ++widths.at(cell(number));
    double chi_squared = 0;
    double freedom = 0;
    for (std::uint64_t a = 0; a < side_; ++a) {
      const double row = std::accumulate(&counts_[a * 32], &counts_[a * 32] + 32, 0.0);
      for (std::uint64_t b = 0; b < side_ && row > 0; ++b) {
        const double expected =
            row * (widths.at(b) - (distinct && a == b ? 1 : 0)) / static_cast<double>(size_ - (distinct ? 1 : 0));
        if (expected == 0) continue;
        chi_squared += std::pow(counts_[a * 32 + b] - expected, 2) / expected;
        ++freedom;
      }
      freedom -= row > 0 ? 1 : 0;
    }
    return freedom == 0 ? 0 : (chi_squared - freedom) / std::sqrt(2 * freedom);
  }

 private:
  std::uint64_t cell(std::uint64_t number) const { return by_low_digits_ ? number % side_ : number * side_ / size_; }

  std::uint64_t size_;
  std::uint64_t side_;
  bool by_low_digits_;
  std::array<double, 1024> counts_{};
};

/// The worst of: position against value, a value against its neighbour, and one epoch against the next.
double worst_excess(const Shuffle& shuffle, std::uint64_t size) {
  const std::uint64_t places = std::clamp<std::uint64_t>(size / 16, 1, 256);
  const Table high(size, false);
  const Table low(size, true);
  std::array tables = {high, high, high, low, low, low};
  Rng rng{size};
  auto last = shuffle(size, 0);
  for (std::uint64_t epoch = 1; epoch <= (size < 20 ? 8000 : 40'000 / places); ++epoch) {
    auto order = shuffle(size, epoch);
    const std::uint64_t start = rng.below(size - places);
    for (std::uint64_t place = start; place < start + places; ++place) {
      const std::uint64_t value = order(place);
      for (const int half : {0, 3}) {
        tables[half].add(place, value);
        tables[half + 1].add(value, order(place + 1));
        tables[half + 2].add(last(place), value);
      }
    }
    last = std::move(order);
  }
  double worst = 0;
  for (std::size_t i = 0; i < tables.size(); ++i) worst = std::max(worst, tables[i].excess(i % 3 == 1));
  return worst;
}

}  // namespace

TEST_CASE("a permutation holds every index once") {
  const std::uint64_t size = GENERATE(0, 1, 2, 7, 4096, 4097, 4160, 65537, 100'003);
  const samplers::Permutation permutation(size, Rng{size});
  const samplers::Feistel network(size, Rng{size});
  std::vector<int> seen(size);
  for (std::uint64_t place = 0; place < size; ++place) {
    seen.at(permutation.index(place)) += 1;
    seen.at(network.index(place)) += 100;
  }
  CHECK(std::ranges::count(seen, 101) == std::ssize(seen));
}

TEST_CASE("the permutation passes the statistical tests that std::shuffle passes") {
  const std::uint64_t size = GENERATE(2, 3, 5, 9, 17, 19, 1025, 4097, 8193, 16385);
  CAPTURE(size);
  CHECK(worst_excess(kStandard, size) < 5);
  CHECK(worst_excess(kOurs, size) < 5);
}

TEST_CASE("it passes them also at sizes that no memory could shuffle") {
  // Cells are then equally wide to a part in 10^8, so the table's own size stands in for them.
  constexpr std::uint64_t kTableSize = 1 << 16;
  const std::uint64_t size = (std::uint64_t{1} << 33) + 1;
  const std::uint64_t divisor = GENERATE(std::uint64_t{1}, std::uint64_t{1} << 17);
  const Shuffle digits = [&](std::uint64_t /*size*/, std::uint64_t epoch) {
    return [=, order = kOurs(size, epoch)](std::uint64_t place) { return order(place) / divisor % kTableSize; };
  };
  CHECK(worst_excess(digits, kTableSize) < 5);
}

TEST_CASE("those tests expose a weak shuffle") { CHECK(worst_excess(kAffine, 4097) > 10); }

TEST_CASE("all 24 orders of four samples come equally often") {
  std::map<Indices, int> counts;
  for (std::uint64_t epoch = 0; epoch < 24'000; ++epoch) {
    const auto order = kOurs(4, epoch);
    ++counts[{order(0), order(1), order(2), order(3)}];
  }
  CHECK(counts.size() == 24);
  for (const auto& [order, count] : counts) CHECK(std::abs(count - 1000) < 130);  // Four standard deviations.
}

TEST_CASE("looking up many places at once gives what each gives alone") {
  for (const std::uint64_t size : {1U, 37U, 4096U, 4097U, 5003U, 10'001U}) {
    const samplers::Permutation order(size, Rng{size});
    Indices together(size);
    std::iota(together.begin(), together.end(), 0);
    Indices alone = together;
    for (std::uint64_t& place : alone) place = order.index(place);
    order.look_up(together);
    CHECK((together == alone));
  }
}
