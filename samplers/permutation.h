#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "dlfeed/random.h"
#include "dlfeed/sampler.h"

namespace dlfeed::samplers {

/// A random order of 0 to size - 1 that costs next to nothing to make. Below a few thousand it favours some orders a
/// little.
class Feistel {
 public:
  Feistel(std::uint64_t size, Rng rng);

  std::uint64_t index(std::uint64_t place) const;
  /// Replaces each place by its index, faster than `index` would.
  void look_up(std::span<std::uint64_t> places) const;

 private:
  /// A place's rounds wait for each other, so several places go through side by side.
  template <std::size_t kCount>
  void run_rounds(std::uint64_t* places) const;

  std::uint64_t size_;
  /// Places are laid out in a grid that is nearly square, and but for small sizes nearly full.
  std::uint64_t columns_;
  std::uint64_t rows_;
  std::array<std::uint64_t, 8> round_keys_{};
};

/// A random order of 0 to size - 1, computed place by place in constant memory. Every release gives the same one.
class Permutation final : public Order {
 public:
  Permutation(std::uint64_t size, Rng rng);

  std::uint64_t size() const override { return size_; }
  std::uint64_t index(std::uint64_t place) const override {
    return table_.empty() ? network_.index(place) : table_[place];
  }
  void look_up(std::span<std::uint64_t> places) const override;

 private:
  std::uint64_t size_;
  Feistel network_;
  /// The whole permutation, for sizes at which the network is biased. Otherwise empty.
  std::vector<std::uint16_t> table_;
};

template <typename Index>
class Listed final : public Order {
 public:
  explicit Listed(std::vector<Index> indices) : indices_(std::move(indices)) {}

  std::uint64_t size() const override { return indices_.size(); }
  std::uint64_t index(std::uint64_t place) const override { return indices_[place]; }

 private:
  std::vector<Index> indices_;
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
