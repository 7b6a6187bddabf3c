#pragma once

#include "formats/format.h"

namespace dlfeed::formats {

/// A table whose text columns list files is a manifest. This reads those files in place of their paths, and gives the
/// main ones the name `image`. It returns any other table as it is.
StoredPtr with_listed_files(StoredPtr table, const Source& source);

/// Whether that could give the field this name.
bool could_list_files_as(const Field& field, std::string_view name);

}  // namespace dlfeed::formats
