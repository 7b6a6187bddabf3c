#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats::folder {

/// What one folder holds.
struct Folder {
  /// Relative to the root, whose own is empty.
  std::string path{};
  std::vector<std::string> images{};
  /// A dataset converted into the folder that it came from is not a class.
  bool is_dataset = false;
};

/// The images under a root, in the order of torchvision's ImageFolder.
struct Listing {
  /// Empty where there are no class folders.
  std::vector<std::string> classes;
  /// For each class, the index after its last image.
  std::vector<std::size_t> class_ends;
  /// Relative to the root.
  StringList paths;

  std::size_t label(std::size_t index) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(class_ends, index) - class_ends.begin());
  }
};

/// Such a folder is no class, and what it holds are no samples.
bool is_clutter_folder(std::string_view name);

/// Takes the folders in any order. Warns about a layout that is probably not what the user meant.
Listing arrange(std::vector<Folder> folders, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::folder
