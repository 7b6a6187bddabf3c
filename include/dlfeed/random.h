#pragma once

#include <cstdint>
#include <initializer_list>

#pragma GCC visibility push(default)

namespace dlfeed {

/// SplitMix64, with distributions of our own: those of `<random>` differ among standard libraries, and these give the
/// same draws on every machine and in every release.
class Rng {
 public:
  /// Keys that differ in any word give unrelated streams.
  Rng(std::initializer_list<std::uint64_t> key) {
    for (const std::uint64_t word : key) state_ = next() ^ word;
    state_ = next();
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// A uniform draw from [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double uniform(double low, double high);

  /// A uniform draw from 0 to `count` - 1. `count` must not be 0.
  std::uint64_t below(std::uint64_t count);

  bool chance(double probability) { return uniform() < probability; }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace dlfeed

#pragma GCC visibility pop
