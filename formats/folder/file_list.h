#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats::folder {

struct FileList {
  /// Each is absolute, or relative to the source's path.
  StringList names{};
  std::optional<std::vector<std::int64_t>> labels{};
  std::vector<std::string> classes{};
  Warnings warnings{};
};

/// It has the field `image`, and with labels also `label`.
DatasetPtr open_file_list(const Source& source, FileList list);

}  // namespace dlfeed::formats::folder
