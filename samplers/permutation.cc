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

// A Feistel network: each round rotates every row, or every column, by its own amount, which can be undone.
template <std::size_t kCount>
void Feistel::run_rounds(std::uint64_t* places) const {
  std::array<std::uint64_t, kCount> row{};
  std::array<std::uint64_t, kCount> column{};
  for (std::size_t i = 0; i < kCount; ++i) {
    row[i] = places[i] / columns_;
    column[i] = places[i] % columns_;
  }
  for (std::size_t round = 0; round < round_keys_.size(); round += 2) {
    for (std::size_t i = 0; i < kCount; ++i) column[i] = rotate(column[i], columns_, row[i], round_keys_[round]);
    for (std::size_t i = 0; i < kCount; ++i) row[i] = rotate(row[i], rows_, column[i], round_keys_[round + 1]);
  }
  for (std::size_t i = 0; i < kCount; ++i) places[i] = row[i] * columns_ + column[i];
}

// A place that lands in the grid's spare cells goes through again.
std::uint64_t Feistel::index(std::uint64_t place) const {
  do {
    run_rounds<1>(&place);
  } while (place >= size_);
  return place;
}

void Feistel::look_up(std::span<std::uint64_t> places) const {
  constexpr std::size_t kAtOnce = 4;
  for (; places.size() >= kAtOnce; places = places.subspan(kAtOnce)) {
    run_rounds<kAtOnce>(places.data());
    for (std::uint64_t& place : places.first(kAtOnce)) place = place < size_ ? place : index(place);
  }
  for (std::uint64_t& place : places) place = index(place);
}

Permutation::Permutation(std::uint64_t size, Rng rng) : size_(size), network_(size, rng) {
  if (size > kMostInTable) return;
  table_.resize(size);
  std::iota(table_.begin(), table_.end(), 0);
  for (std::uint64_t left = size; left > 1; --left) std::swap(table_[left - 1], table_[rng.below(left)]);
}

void Permutation::look_up(std::span<std::uint64_t> places) const {
  if (table_.empty()) return network_.look_up(places);
  for (std::uint64_t& place : places) place = table_[place];
}

}  // namespace dlfeed::samplers
