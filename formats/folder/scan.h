#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format.h"

namespace dlfeed::formats::folder {

/// The images under a root, in the order of torchvision's ImageFolder.
struct Listing {
  /// Empty where there are no class folders.
  std::vector<std::string> classes;
  /// For each class, the index after its last image.
  std::vector<std::size_t> class_ends;

  /// All paths, relative to the root, end to end: millions of strings would take several times the memory.
  std::string paths;
  std::vector<std::size_t> path_ends;

  std::size_t size() const { return path_ends.size(); }
  std::string_view path(std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : path_ends[index - 1];
    return std::string_view(paths).substr(begin, path_ends[index] - begin);
  }
};

/// Follows links. Warns about a layout that is probably not what the user meant, and throws if there is no image.
Listing scan(const Source& source);

}  // namespace dlfeed::formats::folder
