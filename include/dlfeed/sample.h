#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "dlfeed/value.h"

#pragma GCC visibility push(default)

namespace dlfeed {

/// Named values, in the order in which they were set. Like the values, the names are views: use literals, or text in
/// the sample's Scratch.
class Sample {
 public:
  struct Entry {
    std::string_view name;
    Value value;
  };

  Sample() = default;
  Sample(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) set(entry.name, entry.value);
  }

  /// For an unknown name, throws an ArgumentError that lists the names.
  const Value& operator[](std::string_view name) const;
  /// Null if the sample has no such field.
  const Value* find(std::string_view name) const;

  void set(std::string_view name, const Value& value);
  void erase(std::string_view name);
  void clear() { entries_.clear(); }

  std::size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace dlfeed

#pragma GCC visibility pop
