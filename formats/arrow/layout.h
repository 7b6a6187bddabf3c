#pragma once

#include <set>

#include "formats/arrow/format.h"
#include "tables/arrow_message.h"

namespace dlfeed::formats::arrow {

/// Where the arrays of an Arrow file or stream are.
struct Layout {
  struct Buffer {
    Extent extent;
    tables::BatchMessage::Codec codec;
    /// The rows of the record batch or dictionary that it belongs to.
    std::uint64_t rows;
  };

  struct Node {
    std::uint64_t length = 0;
    bool has_nulls = false;
    /// In `buffers`.
    std::size_t first_buffer = 0;
    std::size_t buffer_count = 0;
  };

  /// Reads the header of every message. Throws SampleError if the source is truncated or corrupt.
  explicit Layout(const Source& source);

  tables::ArrowField schema;
  /// For each record batch that has rows, its nodes, numbered as `tables::RecordBatch` has them.
  std::vector<std::vector<Node>> batches;
  std::vector<Buffer> buffers;
  /// The nodes whose dictionaries are extended by later messages.
  std::set<std::size_t> growing_dictionaries;
  /// A checksum of all headers.
  std::uint64_t headers = 0;
};

}  // namespace dlfeed::formats::arrow
