#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/string_list.h"
#include "dlfeed/limits.h"
#include "dlfeed/value.h"

/// Labels that are written as text, and the numbers that they get. All text here is UTF-8.
namespace dlfeed::formats {

/// A list for each sample, end to end.
template <typename Item>
struct Lists {
  std::vector<Item> items;
  std::vector<std::size_t> ends;

  std::span<const Item> operator[](std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : ends[index - 1];
    return std::span(items).subspan(begin, ends[index] - begin);
  }
};

/// Splits cells such as "cat|dog", "1 5 7" and "['cat', 'dog']". The delimiter is the same for a whole column: the
/// first of `|`, `;` and `,` that any cell has, or else white space.
Lists<std::string_view> split_lists(const StringList& cells);

/// A label without the white space around it, and with its accents composed.
std::string class_name(std::string_view label);

/// One class a sample.
struct ClassLabels {
  /// The classes are the distinct names, sorted as Python sorts them.
  explicit ClassLabels(const StringList& cells);

  std::vector<std::string> classes;
  std::vector<std::int64_t> labels;
};

/// Any number of classes a sample.
struct MultiHotLabels {
  /// Where all labels are numbers from 0 up, each is its own place in the vector. Otherwise the names are sorted.
  MultiHotLabels(Lists<std::string_view> names, const Limits& limits);
  MultiHotLabels(const StringList& cells, const Limits& limits) : MultiHotLabels(split_lists(cells), limits) {}

  Field field(std::string name) const;
  Value value(std::size_t index, Scratch& scratch) const;

  std::vector<std::string> classes;
  Lists<std::int64_t> labels;
};

}  // namespace dlfeed::formats
