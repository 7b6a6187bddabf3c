#include "samplers/permutation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/bytes.h"

namespace dlfeed::samplers {
namespace {

// A Feistel network on a small grid favours some orders, however many rounds it has.
constexpr std::uint64_t kMostInTable = 4096;
constexpr std::uint64_t kShortestSide = 8;

/// Moves `position`, within `length`, by an amount that looks random for each `other` and `key`.
std::uint64_t rotate(std::uint64_t position, std::uint64_t length, std::uint64_t other, std::uint64_t key) {
  std::uint64_t bits = (other + key) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 32)) * 0x94d049bb133111eb;
  position += (bits >> 32) * length >> 32;
  return position >= length ? position - length : position;
}

}  // namespace

Feistel::Feistel(std::uint64_t size, Rng rng)
    : size_(size),
      columns_(std::max(static_cast<std::uint64_t>(std::sqrt(static_cast<double>(size))), kShortestSide)),
      rows_(std::max(divide_up(size, columns_), kShortestSide)) {
  for (std::uint64_t& key : round_keys_) key = rng.next();
}

// A Feistel network: each round rotates every row, or every column, by its own amount, which can be undone. A place
// that lands in the grid's spare cells goes through again.
std::uint64_t Feistel::index(std::uint64_t place) const {
  std::uint64_t row = place / columns_;
  std::uint64_t column = place % columns_;
  do {
    for (std::size_t round = 0; round < round_keys_.size(); round += 2) {
      column = rotate(column, columns_, row, round_keys_[round]);
      row = rotate(row, rows_, column, round_keys_[round + 1]);
    }
  } while (row * columns_ + column >= size_);
  return row * columns_ + column;
}

Permutation::Permutation(std::uint64_t size, Rng rng) : size_(size), network_(size, rng) {
  if (size > kMostInTable) return;
  table_.resize(size);
  std::iota(table_.begin(), table_.end(), 0);
  for (std::uint64_t left = size; left > 1; --left) std::swap(table_[left - 1], table_[rng.below(left)]);
}

}  // namespace dlfeed::samplers
