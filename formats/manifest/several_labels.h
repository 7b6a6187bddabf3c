#pragma once

#include <cstdint>

#include "core/string_list.h"

namespace dlfeed::formats::manifest {

enum class SeveralLabels : std::uint8_t { kNo, kMaybe, kYes };

/// Whether the cells of a label column are lists, such as "1 5" or "cat|dog", and not single names, such as "sea lion"
/// or "tench, Tinca tinca". `is_plural` says that the header is such as "labels".
SeveralLabels holds_several_labels(const StringList& cells, bool is_plural);

}  // namespace dlfeed::formats::manifest
