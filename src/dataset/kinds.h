#pragma once

#include <map>
#include <string>

#include "dlfeed/open.h"

namespace dlfeed {

/// The dataset with those fields read as other kinds. For a field that becomes classes, it reads all its values now.
/// Throws ArgumentError for a kind that a field cannot have.
DatasetPtr with_kinds(DatasetPtr dataset, const std::map<std::string, FieldKind>& kinds);

}  // namespace dlfeed
