#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "dlfeed/random.h"
#include "dlfeed/sampler.h"

namespace dlfeed::samplers {

/// A random order of 0 to size - 1, computed place by place in constant memory. Every release gives the same one.
class Permutation final : public Order {
 public:
  Permutation(std::uint64_t size, Rng rng);

  std::uint64_t size() const override { return size_; }
  std::uint64_t index(std::uint64_t place) const override;

 private:
  std::uint64_t size_;
  /// Small sizes are shuffled outright.
  std::vector<std::uint16_t> table_;
  /// Larger ones are laid out in a grid, which is nearly square and nearly full.
  std::uint64_t rows_ = 0;
  std::uint64_t columns_ = 0;
  std::array<std::uint64_t, 8> round_keys_{};
};

/// 0, 1, 2, …
class Identity final : public Order {
 public:
  explicit Identity(std::uint64_t size) : size_(size) {}

  std::uint64_t size() const override { return size_; }
  std::uint64_t index(std::uint64_t place) const override { return place; }

 private:
  std::uint64_t size_;
};

}  // namespace dlfeed::samplers
