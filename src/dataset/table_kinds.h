#pragma once

#include <set>

#include "dataset/shards.h"

/// The kinds of a table's fields that its own schema does not tell, and that must be the same in all shards.
namespace dlfeed {

/// The binary fields whose first value is an image file.
std::set<std::string> binary_fields_of_images(const std::vector<Part>& parts);

/// The kinds that the user gives, then `images`, and for a `label` of words its classes where those are meant.
std::map<std::string, FieldKind> kinds_of_table(const formats::StoredDataset& table, const OpenOptions& options,
                                                const std::set<std::string>& images);

}  // namespace dlfeed
