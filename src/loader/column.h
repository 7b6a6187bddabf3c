#pragma once

#include <array>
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

/// The shape and type that a field had in the samples so far, and so will probably have next.
struct ExpectedShape {
  std::string name;
  /// The form of one row. Where rows vary in length, that of the longest.
  Form form;
  bool ragged = false;
  /// The size of the last whole batch. Where rows vary, their number may too, so this predicts better than the longest
  /// row does.
  std::size_t batch_bytes = 0;

  /// A batch that outgrows its memory is copied together on the trainer's thread, so rows that vary get room to spare.
  std::size_t bytes_for(std::size_t rows) const { return ragged ? batch_bytes + batch_bytes / 4 : rows * form.bytes(); }
};

/// How the rows of a ragged field are joined.
struct Joining {
  /// The position of `axis`, or of the first. Throws ArgumentError if the shape has none such.
  std::size_t axis_in(const Shape& shape, std::string_view field) const;

  /// Empty if it is the one on which the batch's rows differ.
  std::optional<int> axis{};
  bool holds_indices = false;
};

/// One field of a pending batch.
///
/// Only the trainer's thread may allocate, but only a worker learns a sample's shape. So the trainer provides memory
/// for the expected shape, and a sample that matches it is written straight into its row. Any other goes to a buffer of
/// its own, and `finalize` copies it in once all rows are known. Different rows may be written at the same time.
class Column {
 public:
  using DescribeRow = std::function<std::string(std::size_t row)>;

  /// Prepares the column for a new batch. It keeps the buffers of rows that vary. `joining` is null unless the field is
  /// ragged.
  void reset(const std::string& name, std::size_t rows, const Joining* joining);
  /// Gives the column memory for rows of the expected shape. `lease` is null for text and bytes.
  void provide(const ExpectedShape& expected_shape, std::shared_ptr<Lease> lease);

  /// After `provide`: where the row will be written if it matches the expected shape, or nothing.
  std::span<std::byte> destination(std::size_t row) const {
    return expected_ ? std::span(lease_->data() + row * expected_bytes_, expected_bytes_) : std::span<std::byte>();
  }

  /// Writes one row. Pass `provided` only if `provide` has finished, since it may be running on another thread. The
  /// buffer of a row that is not written in place counts in `set_aside`.
  void write(std::size_t row, Plan& plan, bool expected_to_vary, bool provided, const ByteCount& set_aside);

  /// Throws if the rows cannot share a batch. Returns false, and can be called again, if it needs more memory and has
  /// no `pool`.
  bool finalize(const DescribeRow& describe, Pool* pool);

  const std::string& name() const { return name_; }

  bool is_finalized() const { return outcome_.has_value(); }

  /// The accessors below are valid after `finalize`.
  std::byte* data() const { return lease_ ? lease_->data() : nullptr; }
  const ExpectedShape& outcome() const { return *outcome_; }
  /// If so, the outcome's form is that of the whole batch.
  bool is_joined() const { return joining_ != nullptr; }
  /// Where a row starts along the joined axis. The row after the last gives the end.
  std::int64_t offset(std::size_t row) const { return offsets_[row]; }
  /// Calls `visit` with each run of the batch's memory that holds elements of one row, and no padding.
  void for_each_run(const std::function<void(std::size_t row, std::span<std::byte>)>& visit) const;
  /// Whether its rows differ in length though nothing has said that they may.
  bool varies_unexpectedly() const {
    return outcome_->ragged && !is_joined() && !has_sizes() && !cells_[0].wants_length;
  }
  bool has_lengths() const { return has_lengths_; }
  std::int64_t length(std::size_t row) const { return cells_[row].length; }
  /// Whether its rows are images that are padded to the largest.
  bool has_sizes() const { return cells_[0].size_multiple != 0; }
  /// A row's height and width before that padding.
  std::array<std::int64_t, 2> size(std::size_t row) const;
  /// Whether its rows are the objects in an image.
  bool lists_objects() const { return cells_[0].lists_objects; }
  std::vector<std::string> strings() const;
  std::shared_ptr<Lease> take_lease() { return std::move(lease_); }

 private:
  struct Cell {
    bool in_place = false;
    bool may_vary = false;
    bool wants_length = false;
    std::int64_t length = 0;
    double padding = 0;
    bool lists_objects = false;
    /// As in Plan. The width's axis follows the height's.
    int size_multiple = 0;
    std::size_t height_axis = 0;
    /// `form` and `buffer` are set only where the row is not in place.
    Form form;
    CountedBuffer buffer;

    Bytes bytes() const { return buffer.first(form.bytes()); }
  };

  const Form& form_of(const Cell& cell) const { return cell.in_place ? *expected_ : cell.form; }
  ExpectedShape agree(const DescribeRow& describe) const;
  void gather(const Form& form, std::byte* to);
  ExpectedShape largest_shape(const DescribeRow& describe) const;
  void gather_images(const Form& form, std::byte* to) const;
  std::size_t axis_to_join() const;
  ExpectedShape join_shapes(const DescribeRow& describe);
  void join(const Form& form, std::byte* to) const;
  template <typename Visit>
  void for_each_joined_run(const Form& form, const Visit& visit) const;

  std::string name_;
  std::vector<Cell> cells_;
  std::optional<Form> expected_;
  std::size_t expected_bytes_ = 0;
  std::shared_ptr<Lease> lease_;
  std::optional<ExpectedShape> outcome_;
  bool has_lengths_ = false;
  const Joining* joining_ = nullptr;
  std::size_t joined_axis_ = 0;
  std::vector<std::int64_t> offsets_;
};

}  // namespace dlfeed::detail
