#pragma once

#include <memory>

#include "formats/json_lines/column.h"
#include "tables/arrow_field.h"

namespace dlfeed::formats::json_lines {

/// Finds the columns that hold the values of all lines without loss.
class Inference {
 public:
  explicit Inference(const Limits& limits);
  ~Inference();
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;

  /// Throws SampleError for a line that is over the limits, or has a key twice.
  void add(const Line& line, std::uint64_t line_number);

  /// In the order in which they first appear, also those that cannot be read.
  std::vector<Column> columns() const;

 private:
  struct Node;

  void add(const Json& value, Node& node, std::size_t depth);
  void add_members(const Json& object, Node& node, std::size_t depth);

  tables::SchemaLimits counted_;
  std::uint64_t line_number_ = 0;
  std::unique_ptr<Node> root_;
};

}  // namespace dlfeed::formats::json_lines
