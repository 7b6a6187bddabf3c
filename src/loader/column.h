#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "loader/counted_buffer.h"
#include "loader/pool.h"
#include "transforms/plan.h"

namespace dlfeed::detail {

/// What a field looked like in the samples so far, and so will probably look like next.
struct Forecast {
  std::string name;
  /// Of one row; where rows vary, of the longest.
  Form form;
  bool ragged = false;
  /// Of the last whole batch. Where rows vary, their number may too, and this tells more than the longest row does.
  std::size_t batch_bytes = 0;

  std::size_t bytes_for(std::size_t rows) const { return ragged ? batch_bytes : rows * form.bytes(); }
};

/// One field of a batch in the making.
///
/// Only the trainer's thread may allocate, but only a worker learns a sample's shape. So the trainer provides memory
/// for a forecast, and a sample that matches it is written straight into its row. Any other is set aside, and `settle`
/// copies it in once all rows are known. Different rows may be written at the same time.
class Column {
 public:
  using DescribeRow = std::function<std::string(std::size_t row)>;

  /// Readies it for a new batch, and keeps the buffers of rows that vary.
  void reset(const std::string& name, std::size_t rows);
  /// `lease` is null for text and bytes.
  void provide(const Forecast& forecast, std::shared_ptr<Lease> lease);

  /// After `provide`: where the row will be written if it matches the forecast, or nothing.
  std::span<std::byte> room(std::size_t row) const {
    return expected_ ? std::span(lease_->data() + row * expected_bytes_, expected_bytes_) : std::span<std::byte>();
  }

  /// Without `provided`, the caller must not see what `provide` sets, because that may be running. A row that is set
  /// aside counts in `set_aside`.
  void write(std::size_t row, Plan& plan, bool expected_to_vary, bool provided, const ByteCount& set_aside);

  /// Throws if the rows cannot share a batch. Returns false, and can be called again, if it needs more memory and has
  /// no `pool`.
  bool settle(const DescribeRow& describe, Pool* pool);

  const std::string& name() const { return name_; }

  bool is_settled() const { return outcome_.has_value(); }

  /// These hold after `settle`.
  std::byte* data() const { return lease_ ? lease_->data() : nullptr; }
  const Forecast& outcome() const { return *outcome_; }
  bool has_lengths() const { return has_lengths_; }
  std::int64_t length(std::size_t row) const { return cells_[row].length; }
  std::vector<std::string> strings() const;
  std::shared_ptr<Lease> take_lease() { return std::move(lease_); }

 private:
  struct Cell {
    bool in_place = false;
    bool may_vary = false;
    bool wants_length = false;
    std::int64_t length = 0;
    double padding = 0;
    /// These two are set only where the row is not in place.
    Form form;
    CountedBuffer buffer;

    Bytes bytes() const { return buffer.first(form.bytes()); }
  };

  const Form& form_of(const Cell& cell) const { return cell.in_place ? *expected_ : cell.form; }
  Forecast agree(const DescribeRow& describe) const;
  void gather(const Form& form, std::byte* to);

  std::string name_;
  std::vector<Cell> cells_;
  std::optional<Form> expected_;
  std::size_t expected_bytes_ = 0;
  std::shared_ptr<Lease> lease_;
  std::optional<Forecast> outcome_;
  bool has_lengths_ = false;
};

}  // namespace dlfeed::detail
