#include "loader/column.h"

#include <algorithm>

#include "core/boxes.h"
#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "transforms/array_steps.h"
#include "transforms/fill.h"

namespace dlfeed::detail {
namespace {

std::string type_of(const Form& form) { return dlfeed::type_of(Field{"", form.kind, form.dtype, form.shape}); }

bool same_type(const Form& a, const Form& b) {
  return a.kind == b.kind && a.dtype == b.dtype && a.shape.size() == b.shape.size() &&
         a.channels_last == b.channels_last;
}

bool same_after_first_axis(const Shape& a, const Shape& b) { return std::equal(a.begin() + 1, a.end(), b.begin() + 1); }

std::size_t height_axis_of(const Plan& plan, const Form& form) {
  const std::size_t rank = form.shape.size();
  if (form.kind != Kind::kArray || rank < 2)
    fail<ArgumentError>("PadToLargest needs an image, but '{}' is {}.", plan.field(), type_of(form));
  const bool ends_in_width = form.is_tensor || plan.annotation().is_per_box || rank == (plan.has_frames() ? 3 : 2);
  return rank - (ends_in_width ? 2 : 3);
}

/// The shape with its axes in the order that they have in memory.
Shape shape_in_memory(const Form& form) {
  Shape shape = form.shape;
  const std::size_t rank = shape.size();
  for (std::size_t axis = rank - 3; form.channels_last && axis + 1 < rank; ++axis)
    std::swap(shape[axis], shape[axis + 1]);
  return shape;
}

}  // namespace

std::size_t Joining::axis_in(const Shape& shape, std::string_view field) const {
  return transforms::axis_in(shape, axis.value_or(0), "`ragged`", field);
}

void Column::reset(const std::string& name, std::size_t rows, const Joining* joining) {
  joining_ = joining;
  name_ = name;
  cells_.resize(rows);
  expected_.reset();
  lease_.reset();
  outcome_.reset();
}

void Column::provide(const ExpectedShape& expected_shape, std::shared_ptr<Lease> lease) {
  lease_ = std::move(lease);
  if (lease_ && !expected_shape.ragged) expected_ = expected_shape.form;
  expected_bytes_ = expected_shape.form.bytes();
}

void Column::write(std::size_t row, Plan& plan, bool expected_to_vary, bool provided, const ByteCount& set_aside) {
  const Form form = plan.form();
  const std::optional<Plan::Padded>& padded = plan.padded();
  Cell& cell = cells_[row];
  const bool has_axes = form.kind == Kind::kArray && !form.shape.empty();
  // Images of different heights are a mistake far more often than a wish for padding.
  cell.may_vary = has_axes && !form.channels_last && (padded || !plan.is_image());
  cell.wants_length = cell.may_vary && (padded || expected_to_vary);
  cell.length = padded ? padded->length_before : form.shape.empty() ? 1 : form.shape[0];
  cell.padding = padded ? padded->value : plan.pad_value();
  if (cell.padding != 0) check_fits("`pad_values`", name_, {&cell.padding, 1}, form.dtype);
  cell.lists_objects = describes_objects(plan.annotation());
  cell.size_multiple = plan.size_multiple();
  if (cell.size_multiple != 0) {
    cell.height_axis = height_axis_of(plan, form);
    cell.wants_length = cell.wants_length && cell.lists_objects;
  }
  cell.in_place = provided && expected_ == form && cell.size_multiple == 0;
  if (cell.in_place) return plan.write(lease_->data() + row * expected_bytes_);
  cell.form = form;
  if (cell.buffer.size() < form.bytes()) cell.buffer = CountedBuffer(form.bytes(), set_aside);
  plan.write(cell.buffer.first(form.bytes()).data());
}

ExpectedShape Column::agree(const DescribeRow& describe) const {
  const Form& first = form_of(cells_[0]);
  ExpectedShape all = {name_, first};
  for (std::size_t row = 1; row < cells_.size(); ++row) {
    const Cell& cell = cells_[row];
    if (cell.in_place && cells_[0].in_place) continue;
    const Form& form = form_of(cell);
    if (form == first || (form.kind == first.kind && form.kind != Kind::kArray)) continue;
    if (same_type(form, first) && cell.may_vary && cells_[0].may_vary &&
        same_after_first_axis(form.shape, first.shape)) {
      all.form.shape[0] = std::max(all.form.shape[0], form.shape[0]);
      all.ragged = true;
      continue;
    }
    fail("The rows of a batch must agree in '{}', but\n  {} has {}, and\n  {} has {}.\n{}", name_, describe(0),
         type_of(first), describe(row), type_of(form),
         !same_type(form, first) ? "Make the steps and the map give one type, for example with Cast."
         : cell.may_vary ? "Only the first axis is padded by itself. Add PadTo for the others, or Resize for images."
                         : "Add Resize((height, width)), or a crop, to its transforms.");
  }
  return all;
}

std::array<std::int64_t, 2> Column::size(std::size_t row) const {
  const Cell& cell = cells_[row];
  return {cell.form.shape[cell.height_axis], cell.form.shape[cell.height_axis + 1]};
}

ExpectedShape Column::largest_shape(const DescribeRow& describe) const {
  const Cell& first = cells_[0];
  ExpectedShape all = {name_, first.form, /*ragged=*/true};
  for (std::size_t row = 0; row < cells_.size(); ++row) {
    const Form& form = cells_[row].form;
    bool agrees = same_type(form, first.form) && cells_[row].size_multiple == first.size_multiple;
    for (std::size_t axis = 0; agrees && axis < form.shape.size(); ++axis) {
      const bool is_side = axis == first.height_axis || axis == first.height_axis + 1;
      std::int64_t& length = all.form.shape[axis];
      agrees = is_side || (axis == 0 && first.lists_objects) || form.shape[axis] == length;
      length = round_up<std::int64_t>(std::max(length, form.shape[axis]), is_side ? first.size_multiple : 1);
    }
    if (agrees) continue;
    fail("PadToLargest pads only the height and the width of '{}', but\n  {} has {}, and\n  {} has {}.", name_,
         describe(0), type_of(first.form), describe(row), type_of(form));
  }
  return all;
}

void Column::gather_images(const Form& form, std::byte* to) const {
  const std::size_t element_bytes = size_of(form.dtype);
  const Shape strides = strides_of(shape_in_memory(form), element_bytes);
  for (const Cell& cell : cells_) {
    if (cell.form != form) fill_elements({to, form.bytes()}, form.dtype, cell.padding);
    const Shape own = shape_in_memory(cell.form);
    if (own.elements() != 0)
      StridedCopy(element_bytes, own, strides_of(own, element_bytes), strides)(cell.bytes().data(), to);
    to += form.bytes();
  }
}

bool Column::finalize(const DescribeRow& describe, Pool* pool) {
  if (outcome_) return true;
  ExpectedShape all = is_joined() ? join_shapes(describe) : has_sizes() ? largest_shape(describe) : agree(describe);
  all.batch_bytes = (is_joined() ? 1 : cells_.size()) * all.form.bytes();
  has_lengths_ = !is_joined() && ((all.ragged && !has_sizes()) || std::ranges::any_of(cells_, &Cell::wants_length));
  if (all.form.kind == Kind::kArray && !std::ranges::all_of(cells_, &Cell::in_place)) {
    const std::size_t bytes = all.batch_bytes;
    const bool rows_stay_put = expected_ == all.form || std::ranges::none_of(cells_, &Cell::in_place);
    const bool has_room = lease_ && rows_stay_put && lease_->capacity() >= bytes;
    if (!has_room && pool == nullptr) return false;
    std::shared_ptr<Lease> lease = has_room ? lease_ : pool->lease(name_, bytes);
    if (is_joined()) {
      join(all.form, lease->data());
    } else {
      has_sizes() ? gather_images(all.form, lease->data()) : gather(all.form, lease->data());
    }
    lease_ = std::move(lease);
    // Rows that do not vary will be written in place from now on, so their buffers would only hold memory.
    if (!has_lengths_ && !all.ragged) std::ranges::for_each(cells_, [](Cell& cell) { cell.buffer = {}; });
  }
  outcome_ = std::move(all);
  return true;
}

void Column::gather(const Form& form, std::byte* to) {
  const std::size_t row_bytes = form.bytes();
  for (std::size_t row = 0; row < cells_.size(); ++row, to += row_bytes) {
    const Cell& cell = cells_[row];
    const Bytes bytes = cell.in_place ? Bytes(lease_->data() + row * expected_bytes_, expected_bytes_) : cell.bytes();
    if (bytes.data() != to) copy_bytes(bytes, to);
    if (bytes.size() < row_bytes) fill_elements({to + bytes.size(), to + row_bytes}, form.dtype, cell.padding);
  }
}

std::size_t Column::axis_to_join() const {
  const Shape& first = cells_[0].form.shape;
  if (joining_->axis || first.empty()) return joining_->axis_in(first, name_);
  for (const Cell& cell : cells_) {
    const std::int64_t* const differing = std::ranges::mismatch(first, cell.form.shape).in1;
    if (differing != first.end()) return differing - first.begin();
  }
  // Edges are pairs of indices.
  return joining_->holds_indices && first.size() == 2 && first[0] == 2 ? 1 : 0;
}

ExpectedShape Column::join_shapes(const DescribeRow& describe) {
  ExpectedShape all = {name_, cells_[0].form, /*ragged=*/true};
  if (all.form.kind != Kind::kArray || all.form.channels_last)
    fail<ArgumentError>("`ragged` is for arrays in row-major order, and '{}' is {}.", name_, type_of(all.form));
  if (has_sizes()) fail<ArgumentError>("'{}' is ragged, so PadToLargest cannot pad it.", name_);
  joined_axis_ = axis_to_join();
  std::int64_t& length = all.form.shape[joined_axis_];
  offsets_ = {0};
  for (std::size_t row = 0; row < cells_.size(); ++row) {
    const Form& form = cells_[row].form;
    length = form.shape[joined_axis_];
    if (!same_type(form, all.form) || form.shape != all.form.shape) {
      fail("The rows of the ragged '{}' may differ only on axis {}, but\n  {} has {}, and\n  {} has {}.", name_,
           joined_axis_, describe(0), type_of(cells_[0].form), describe(row), type_of(form));
    }
    offsets_.push_back(offsets_.back() + length);
  }
  length = offsets_.back();
  return all;
}

/// A row has one run for each index of the axes before the joined one. `visit` gets the row, the run's number, and
/// where it lies in the batch.
template <typename Visit>
void Column::for_each_joined_run(const Form& form, const Visit& visit) const {
  const std::uint64_t runs = product(std::span(form.shape.begin(), joined_axis_));
  const std::int64_t stride = strides_of(form.shape, size_of(form.dtype))[joined_axis_];
  for (std::uint64_t run = 0, at = 0; run < runs; ++run) {
    for (std::size_t row = 0; row < cells_.size(); ++row) {
      const auto size = static_cast<std::uint64_t>((offsets_[row + 1] - offsets_[row]) * stride);
      visit(row, run, Extent{at, size});
      at += size;
    }
  }
}

void Column::join(const Form& form, std::byte* to) const {
  for_each_joined_run(form, [&](std::size_t row, std::uint64_t run, Extent extent) {
    copy_bytes(cells_[row].buffer.first((run + 1) * extent.size).last(extent.size), to + extent.offset);
  });
}

void Column::for_each_run(const std::function<void(std::size_t, std::span<std::byte>)>& visit) const {
  const Form& form = outcome_->form;
  if (is_joined()) {
    return for_each_joined_run(form, [&](std::size_t row, std::uint64_t /*run*/, Extent extent) {
      visit(row, {data() + extent.offset, extent.size});
    });
  }
  for (std::size_t row = 0; row < cells_.size(); ++row)
    visit(row, {data() + row * form.bytes(), form_of(cells_[row]).bytes()});
}

std::vector<std::string> Column::strings() const {
  std::vector<std::string> strings;
  strings.reserve(cells_.size());
  for (const Cell& cell : cells_) strings.emplace_back(text_of(cell.bytes()));
  return strings;
}

}  // namespace dlfeed::detail
