#pragma once

#include <vector>

#include "dlfeed/open.h"

namespace dlfeed {

/// Some fields of a dataset, in a new order and under new names. It returns the dataset itself where nothing changes.
DatasetPtr choose_fields(DatasetPtr dataset, const std::vector<FieldChoice>& choices);

/// All fields in stored order, but with `image` first and `label` second.
std::vector<FieldChoice> default_fields(const Schema& schema);

}  // namespace dlfeed
