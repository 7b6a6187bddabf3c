#pragma once

#include <string>
#include <vector>

#include "dlfeed/dataset.h"

namespace dlfeed {

/// The dataset with `classes` as its class list. The labels in the fields at `positions` are numbered anew by their
/// names. A label that is only a number keeps it, unless the list has that number as a name.
///
/// Reading a label that is not in the list is a SampleError. With `checks_now`, this reads them all, and throws that.
DatasetPtr with_classes(DatasetPtr dataset, const std::vector<std::size_t>& positions,
                        const std::vector<std::string>& classes, bool checks_now);

/// The fields that the schema's classes could belong to: `label` if there is one, and else all whole numbers, and all
/// vectors with an element for each class. A stored dataset does not record which field its classes were made of.
std::vector<std::string> possible_class_fields(const Schema& schema);

/// One list that has the classes of all: the longest if that has them, and else all their names, sorted.
std::vector<std::string> unite_classes(const std::vector<DatasetPtr>& datasets);

/// Throws ArgumentError for a list that has a name twice.
void check_class_list(const std::vector<std::string>& classes);

}  // namespace dlfeed
