#include "loader/assembly.h"

#include <algorithm>

#include "core/boxes.h"
#include "core/fail.h"
#include "loader/pipeline_config.h"

namespace dlfeed::detail {
namespace {

Tensor tensor_of(const std::shared_ptr<Lease>& lease, const Form& form) {
  const std::shared_ptr<std::byte> memory(lease, lease->data());
  if (!form.channels_last) return {memory, form.dtype, form.shape};
  const std::size_t channel_axis = form.shape.size() - 3;
  Shape strides = strides_of(form.shape, 1);
  strides[channel_axis] = 1;
  strides[channel_axis + 1] *= form.shape[channel_axis];
  strides[channel_axis + 2] = form.shape[channel_axis];
  return {memory, form.dtype, form.shape, strides};
}

Form stacked(Form form, std::size_t rows) {
  form.shape = with_first_axis(static_cast<std::int64_t>(rows), form.shape);
  return form;
}

/// Collects the entries of a batch.
class Assembly {
 public:
  Assembly(std::span<const samplers::Row> rows, std::span<Column> columns, std::span<const std::string> fields,
           Pool& pool)
      : rows_(rows), columns_(columns), fields_(fields), pool_(pool) {}

  void add(const std::string& name) {
    if (name == kIndexField) {
      return add_numbers<std::int64_t>(name, [&](std::size_t row) { return rows_[row].index; });
    }
    if (name == kValidField) return add_numbers<bool>(name, [&](std::size_t row) { return rows_[row].valid; });
    if (Column* column = find(name)) return add_column(*column);
    if (add_views(name)) return;
    if (name.ends_with(kLengthSuffix) && add_about(name, kLengthSuffix, &Assembly::lengths_of)) return;
    if (name.ends_with(kSizeSuffix) && add_about(name, kSizeSuffix, &Assembly::sizes_of)) return;
    if (name.ends_with(kOffsetsSuffix)) {
      const Column* column = find(name.substr(0, name.size() - kOffsetsSuffix.size()));
      if (column != nullptr && column->is_joined()) return add_offsets(*column);
    }
    fail<ArgumentError>("`fields` asks for '{}', but the map does not give it.{}", name,
                        name.ends_with(kSizeSuffix) ? " A field has sizes if it is delivered after PadToLargest." : "");
  }

  void add_all() {
    for (Column& column : columns_) {
      const std::string name(field_of_view(column.name()));
      if (name == column.name()) {
        add_column(column);
      } else if (std::ranges::count(entries_, name, &Batch::Entry::name) == 0) {
        add_views(name);
      }
    }
  }

  Batch finish(std::any collated) {
    return {rows_.size(), std::move(entries_), std::move(leases_), std::move(collated)};
  }

 private:
  using NumbersOf = Tensor (Assembly::*)(const Column&);

  Column* find(const std::string& name) const {
    const auto column = std::ranges::find(columns_, name, &Column::name);
    return column == columns_.end() ? nullptr : &*column;
  }

  void add_column(Column& column) {
    const Form& form = column.outcome().form;
    if (column.is_joined()) {
      add_tensor(column.name(), column.take_lease(), form);
      if (std::ranges::count(fields_, column.name() + std::string(kOffsetsSuffix)) == 0) add_offsets(column);
    } else if (form.kind == Kind::kArray) {
      add_tensor(column.name(), column.take_lease(), stacked(form, rows_.size()));
    } else {
      entries_.push_back({.name = column.name(), .kind = form.kind, .strings = column.strings()});
    }
    add_unasked(column, column.has_lengths());
  }

  /// Adds the views of the field `name`, and returns whether it has any.
  bool add_views(const std::string& name) {
    Batch::Entry entry = {.name = name};
    const Column* view = nullptr;
    for (Column& column : columns_) {
      if (field_of_view(column.name()) != name) continue;
      const bool may_vary = column.lists_objects() || column.has_sizes();
      if (column.outcome().form.kind != Kind::kArray || (column.outcome().ragged && !may_vary)) {
        fail<ArgumentError>("Each of the Views of '{}' must be an array with one shape for all samples.", name);
      }
      entry.views.push_back(keep(column.take_lease(), stacked(column.outcome().form, rows_.size())));
      if (view == nullptr || column.has_lengths() || column.has_sizes()) view = &column;
    }
    if (view == nullptr) return false;
    entries_.push_back(std::move(entry));
    add_unasked(*view, view->lists_objects() && view->has_lengths());
    return true;
  }

  /// Adds a field's lengths and sizes, unless `fields` gives them another place, or the samples have such names.
  void add_unasked(const Column& column, bool has_lengths) {
    const auto add_if_free = [&](std::string_view suffix, NumbersOf numbers_of) {
      const std::string name = std::string(field_of_view(column.name())).append(suffix);
      if (find(name) == nullptr && std::ranges::count(fields_, name) == 0) add_about(name, suffix, numbers_of);
    };
    if (has_lengths) add_if_free(kLengthSuffix, &Assembly::lengths_of);
    if (column.has_sizes()) add_if_free(kSizeSuffix, &Assembly::sizes_of);
  }

  /// Adds numbers about the field that `name` stands for without its suffix, or a list of them for its views. Returns
  /// whether there is such a field.
  bool add_about(const std::string& name, std::string_view suffix, NumbersOf numbers_of) {
    const std::string field = name.substr(0, name.size() - suffix.size());
    Batch::Entry entry = {.name = name};
    for (const Column& column : columns_) {
      if (field_of_view(column.name()) != field || (suffix == kSizeSuffix && !column.has_sizes())) continue;
      Tensor numbers = (this->*numbers_of)(column);
      column.name() == field ? void(entry.tensor = std::move(numbers)) : entry.views.push_back(std::move(numbers));
    }
    if (!entry.tensor && entry.views.empty()) return false;
    entries_.push_back(std::move(entry));
    return true;
  }

  Tensor lengths_of(const Column& column) {
    return numbers<std::int64_t>(column.name() + std::string(kLengthSuffix), {std::ssize(rows_)},
                                 [&](std::size_t row) { return column.length(row); });
  }

  Tensor sizes_of(const Column& column) {
    return numbers<std::int64_t>(column.name() + std::string(kSizeSuffix), {std::ssize(rows_), 2},
                                 [&](std::size_t element) { return column.size(element / 2)[element % 2]; });
  }

  void add_offsets(const Column& column) {
    const std::string name = column.name() + std::string(kOffsetsSuffix);
    if (find(name) != nullptr)
      fail<ArgumentError>("`ragged` adds the field '{}', which the samples have. Rename theirs.", name);
    add_numbers<std::int64_t>(
        name, [&](std::size_t row) { return column.offset(row); }, /*extra_rows=*/1);
  }

  template <typename T, typename NumberOfRow>
  void add_numbers(const std::string& name, NumberOfRow number_of, std::int64_t extra_rows = 0) {
    entries_.push_back({.name = name, .tensor = numbers<T>(name, {std::ssize(rows_) + extra_rows}, number_of)});
  }

  template <typename T, typename NumberAt>
  Tensor numbers(const std::string& name, const Shape& shape, NumberAt number_at) {
    const Form form = {.dtype = dtype_of<T>(), .shape = shape};
    Tensor tensor = keep(pool_.lease(name, form.bytes()), form);
    const std::span<T> elements = tensor.as<T>();
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = static_cast<T>(number_at(i));
    return tensor;
  }

  void add_tensor(const std::string& name, const std::shared_ptr<Lease>& lease, const Form& form) {
    entries_.push_back({.name = name, .tensor = keep(lease, form)});
  }

  /// A tensor on memory that the batch then counts as its own.
  Tensor keep(const std::shared_ptr<Lease>& lease, const Form& form) {
    leases_.push_back(lease);
    return tensor_of(lease, form);
  }

  std::span<const samplers::Row> rows_;
  std::span<Column> columns_;
  std::span<const std::string> fields_;
  Pool& pool_;
  std::vector<Batch::Entry> entries_;
  std::vector<std::weak_ptr<Lease>> leases_;
};

}  // namespace

Batch assemble_batch(std::span<const samplers::Row> rows, std::span<Column> columns, std::any collated,
                     std::span<const std::string> fields, Pool& pool) {
  Assembly assembly(rows, columns, fields, pool);
  for (const std::string& name : fields) assembly.add(name);
  if (fields.empty()) assembly.add_all();
  return assembly.finish(std::move(collated));
}

}  // namespace dlfeed::detail
