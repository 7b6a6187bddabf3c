#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "dlfeed/value.h"

namespace dlfeed::tools {

/// The least, the median and the most.
using Range = std::array<std::uint64_t, 3>;

/// How often each whole number has come.
class Histogram {
 public:
  void add(std::uint64_t number) { ++counts_[number]; }
  /// Empty if none has.
  std::optional<Range> range() const;

 private:
  std::map<std::uint64_t, std::uint64_t> counts_;
};

/// What the values of one field hold.
struct CellTally {
  void add(const Value& value);
  void add_null() {
    ++seen;
    ++missing;
  }

  std::uint64_t seen = 0;
  /// Nulls, and values that hold a NaN.
  std::uint64_t missing = 0;
  /// Text and lists with nothing in them, which a table's nulls become.
  std::uint64_t empty = 0;
  /// Characters of text, items of a list of text, or the first axis of an array.
  Histogram lengths{};
  /// The least and the greatest number. A long double holds any integer of 64 bits.
  std::optional<std::array<long double, 2>> numbers{};
};

}  // namespace dlfeed::tools
