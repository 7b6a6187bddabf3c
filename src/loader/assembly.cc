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
    if (name.ends_with(kLengthSuffix)) {
      if (const Column* column = find(name.substr(0, name.size() - kLengthSuffix.size()))) return add_lengths(*column);
    }
    if (name.ends_with(kOffsetsSuffix)) {
      const Column* column = find(name.substr(0, name.size() - kOffsetsSuffix.size()));
      if (column != nullptr && column->is_joined()) return add_offsets(*column);
    }
    fail<ArgumentError>("`fields` asks for '{}', but the map does not give it.", name);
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
    if (!column.has_lengths()) return;
    const std::string name = column.name() + std::string(kLengthSuffix);
    if (find(name) == nullptr && std::ranges::count(fields_, name) == 0) add_lengths(column);
  }

  /// Adds the views of the field `name`, and returns whether it has any.
  bool add_views(const std::string& name) {
    Batch::Entry entry = {.name = name};
    for (Column& column : columns_) {
      if (field_of_view(column.name()) != name) continue;
      if (column.outcome().form.kind != Kind::kArray || column.outcome().ragged) {
        fail<ArgumentError>("Each of the Views of '{}' must be an array with one shape for all samples.", name);
      }
      const std::shared_ptr<Lease> lease = column.take_lease();
      entry.views.push_back(tensor_of(lease, stacked(column.outcome().form, rows_.size())));
      leases_.push_back(lease);
    }
    if (entry.views.empty()) return false;
    entries_.push_back(std::move(entry));
    return true;
  }

  void add_lengths(const Column& column) {
    add_numbers<std::int64_t>(column.name() + std::string(kLengthSuffix),
                              [&](std::size_t row) { return column.length(row); });
  }

  void add_offsets(const Column& column) {
    const std::string name = column.name() + std::string(kOffsetsSuffix);
    if (find(name) != nullptr)
      fail<ArgumentError>("`ragged` adds the field '{}', which the samples have. Rename theirs.", name);
    add_numbers<std::int64_t>(
        name, [&](std::size_t row) { return column.offset(row); }, /*extra_rows=*/1);
  }

  template <typename T, typename NumberOfRow>
  void add_numbers(const std::string& name, NumberOfRow number_of, std::size_t extra_rows = 0) {
    const Form form = stacked({.dtype = dtype_of<T>()}, rows_.size() + extra_rows);
    add_tensor(name, pool_.lease(name, form.bytes()), form);
    const std::span<T> numbers = entries_.back().tensor->as<T>();
    for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] = static_cast<T>(number_of(row));
  }

  void add_tensor(const std::string& name, const std::shared_ptr<Lease>& lease, const Form& form) {
    entries_.push_back({.name = name, .tensor = tensor_of(lease, form)});
    leases_.push_back(lease);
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
