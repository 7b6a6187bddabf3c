#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats {

/// What one folder holds.
struct Folder {
  /// Counts a file that may be a picture of a kind that dlfeed cannot decode.
  void add_unknown(std::string_view name) {
    if (unknown_files++ == 0 || name < first_unknown) first_unknown = name;
  }

  /// The folder's path from the root, which is empty for the root itself.
  std::string path{};
  std::vector<std::string> images{};
  /// The tables in it, and the files that say how they belong together.
  std::vector<std::string> table_files{};
  std::size_t unknown_files = 0;
  std::string first_unknown{};
  /// Whether the folder is a dataset, or holds one, or is about to. A conversion's output inside its source is no
  /// class.
  bool holds_dataset = false;
};

/// The images under a root, in the order of torchvision's ImageFolder.
struct ClassListing {
  /// Empty where there are no class folders.
  std::vector<std::string> classes;
  /// For each class, the index after its last image.
  std::vector<std::size_t> class_ends;
  /// The images' paths from the root.
  StringList paths;

  std::size_t label(std::size_t index) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(class_ends, index) - class_ends.begin());
  }
};

/// Whether a folder of that name, such as `__MACOSX`, is left out: it is no class, and holds no samples.
bool is_clutter_folder(std::string_view name);

/// Takes the folders in any order. Warns about files that are left out, and a layout that is probably not what the user
/// meant.
ClassListing list_by_class(std::vector<Folder> folders, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats
