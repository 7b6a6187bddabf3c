#pragma once

#include "formats/format.h"
#include "formats/json_lines/column.h"

namespace dlfeed::formats::json_lines {

struct Contents {
  /// Where each sample's line starts, and last the size of the file. A sample takes in any blank lines after it.
  std::vector<std::uint64_t> starts;
  std::vector<Column> columns;
};

/// From the source's index, or else by reading all of the file. A line that is no object is a SampleError, unless the
/// source is read whole: it is then a bad sample.
Contents contents_of(const Source& source);

}  // namespace dlfeed::formats::json_lines
