#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#pragma GCC visibility push(default)

namespace dlfeed {

/// The length, in a Field's shape, of an axis that differs among samples.
inline constexpr std::int64_t kVaries = -1;

/// Lengths of axes, held inline so that a sample needs no allocation. A scalar has none.
class Shape {
 public:
  static constexpr std::size_t kMaxRank = 16;

  Shape() = default;
  Shape(std::initializer_list<std::int64_t> lengths) {
    for (const std::int64_t length : lengths) push_back(length);
  }

  /// Throws ArgumentError beyond kMaxRank axes.
  void push_back(std::int64_t length);

  std::size_t size() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  std::int64_t operator[](std::size_t axis) const { return lengths_[axis]; }
  std::int64_t& operator[](std::size_t axis) { return lengths_[axis]; }
  const std::int64_t* begin() const { return lengths_.data(); }
  const std::int64_t* end() const { return lengths_.data() + rank_; }

  /// The product of the lengths. Throws ArgumentError if one is negative, or if no memory could hold that many.
  std::size_t elements() const;

  friend bool operator==(const Shape& a, const Shape& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

 private:
  std::array<std::int64_t, kMaxRank> lengths_{};
  std::size_t rank_ = 0;
};

/// As Python prints it: "(None, 3)".
std::string to_string(const Shape& shape);

}  // namespace dlfeed

#pragma GCC visibility pop
