#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace dlfeed {

/// Strings end to end. Millions of `std::string` would take several times the memory.
struct StringList {
  std::string text;
  std::vector<std::size_t> ends;

  std::size_t size() const { return ends.size(); }
  std::string_view operator[](std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : ends[index - 1];
    return std::string_view(text).substr(begin, ends[index] - begin);
  }
  void push_back(std::string_view string) { ends.push_back(text.append(string).size()); }
};

}  // namespace dlfeed
