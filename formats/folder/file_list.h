#pragma once

#include <cstdint>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

namespace dlfeed::formats::folder {

/// Images that the caller has listed, with the fields `image` and `label`. Each name is absolute, or relative to the
/// source's path.
DatasetPtr open_file_list(const Source& source, StringList names, std::vector<std::int64_t> labels);

}  // namespace dlfeed::formats::folder
