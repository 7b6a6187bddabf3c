#pragma once

#include <vector>

#include "dlfeed/open.h"

namespace dlfeed {

/// Some fields of a dataset, in a new order and under new names. It returns the dataset itself where nothing changes.
DatasetPtr choose_fields(DatasetPtr dataset, const std::vector<FieldChoice>& choices);

/// The dataset with those roles too. Throws ArgumentError for a field that cannot have its role.
DatasetPtr with_roles(DatasetPtr dataset, const Roles& roles);

/// All fields in stored order, but with `image` first and `label` second.
std::vector<FieldChoice> default_fields(const Schema& schema);

}  // namespace dlfeed
