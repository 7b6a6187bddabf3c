#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataset/shards.h"
#include "dlfeed/open.h"

namespace dlfeed {

/// `options.kinds`, by the names that the fields have in their source.
std::map<std::string, FieldKind> kinds_by_stored_name(const OpenOptions& options);

/// Makes one dataset of sources that have just been opened, with the fields, kinds and classes that the options ask
/// for. With `is_read_whole`, a label outside the classes is left for the reader to meet, as a bad sample.
DatasetPtr join_parts(const std::vector<Part>& parts, const OpenOptions& options, bool is_read_whole);

}  // namespace dlfeed
