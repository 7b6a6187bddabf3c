#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "dlfeed/loader.h"
#include "loader/column.h"
#include "transforms/program.h"

namespace dlfeed::detail {

/// A loader's `ragged` and `indexes`, checked.
class Ragged {
 public:
  using Joinings = std::map<std::string, Joining, std::less<>>;

  /// Throws ArgumentError.
  Ragged(const LoaderOptions& options, const Schema& schema, const Program& program);

  const Joinings& joinings() const { return joinings_; }
  /// Null for a field that is stacked.
  const Joining* joining_of(std::string_view field) const;
  bool has_indexes() const { return !indexes_.empty(); }

  /// Throws SampleError if one of a sample's indices lies outside the field that it indexes. `plan_of` gives a field's
  /// plan, or null.
  void check_indexes(const std::function<Plan*(std::string_view)>& plan_of) const;
  /// Shifts the indices of a batch whose columns are finalized.
  void shift_indexes(std::span<Column> columns, std::size_t rows) const;

 private:
  Joinings joinings_;
  std::map<std::string, std::string> indexes_;
};

}  // namespace dlfeed::detail
