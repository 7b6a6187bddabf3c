#pragma once

#include <vector>

#include "dlfeed/dataset.h"
#include "tables/arrow_field.h"
#include "tables/column_type.h"

namespace dlfeed::tables {

/// The arrays of one record batch, wherever their bytes are. Each field of the schema, and the schema itself, is a
/// node, and they are numbered depth first.
class RecordBatch {
 public:
  struct Node {
    std::uint64_t length = 0;
    /// The entries of its buffers that come before its first.
    std::uint64_t offset = 0;
    bool may_have_nulls = false;
  };

  /// A part of one of a node's buffers.
  struct Slice {
    std::size_t node;
    std::size_t buffer;
    Extent extent;
  };

  virtual const Limits& limits() const = 0;
  virtual Node node(std::size_t number) const = 0;
  /// The bytes live until the sample is done. Throws SampleError if the buffer does not have them.
  virtual Bytes read(const Slice& slice, ReadContext& context) const = 0;

 protected:
  ~RecordBatch() = default;
};

/// One column of an Arrow schema: the way from the schema to a field that has no children.
struct ArrowColumn {
  struct Step {
    std::size_t node;
    ArrowLayout layout;
    bool is_dictionary = false;
  };

  Value read(const RecordBatch& batch, std::uint64_t row, ReadContext& context) const;
  /// For a column of lists of numbers: the length of the row's, by its offsets alone. Empty for any other column.
  std::optional<Shape> shape(const RecordBatch& batch, std::uint64_t row, ReadContext& context) const;
  /// Where the elements of the row's cell are, if they are one slice. It reads the offsets that lead there.
  std::optional<RecordBatch::Slice> locate(const RecordBatch& batch, std::uint64_t row, ReadContext& context) const;

  ColumnType type;
  std::vector<Step> steps;
};

/// The columns of a schema, in order, also those that cannot be read.
std::vector<ArrowColumn> columns_of(const ArrowField& schema);

}  // namespace dlfeed::tables
