#pragma once

#include <map>
#include <string>

#include "dlfeed/open.h"

namespace dlfeed {

/// The dataset with those fields read as other kinds. For a field that becomes classes, it reads all its values now.
/// Throws ArgumentError for a kind that a field cannot have.
/// If `class_field` is made multi-hot, its integers stay those of the dataset's classes. It may be empty.
DatasetPtr with_kinds(DatasetPtr dataset, const std::map<std::string, FieldKind>& kinds,
                      const std::string& class_field);

}  // namespace dlfeed
