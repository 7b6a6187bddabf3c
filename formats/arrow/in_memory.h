#pragma once

#include "formats/format.h"
#include "tables/arrow_abi.h"
#include "tables/arrow_field.h"

namespace dlfeed::formats::arrow {

/// A table in the layout of Arrow's C data interface. Its maker is trusted to have described its buffers rightly.
struct MemoryTable {
  /// Reads the stream to its end. The caller releases it.
  static MemoryTable from_stream(ArrowArrayStream& stream, const Limits& limits);

  tables::ArrowField schema;
  /// Each is a struct of the schema's fields.
  std::vector<std::shared_ptr<const ArrowArray>> batches;
};

/// `source` has no file. Any files that the table lists count from its path's folder.
StoredPtr open_in_memory(const Source& source, MemoryTable table);

}  // namespace dlfeed::formats::arrow
