#include "loader/pending_batch.h"

#include <algorithm>

#include "core/fail.h"

namespace dlfeed::detail {
namespace {

Tensor stack(const std::shared_ptr<Lease>& lease, const Form& form, std::size_t rows) {
  Shape shape = {static_cast<std::int64_t>(rows)};
  for (const std::int64_t length : form.shape) shape.push_back(length);
  const std::shared_ptr<std::byte> memory(lease, lease->data());
  if (!form.channels_last) return {memory, form.dtype, shape};
  const std::int64_t channels = shape[1];
  return {memory, form.dtype, shape, {shape[2] * shape[3] * channels, 1, shape[3] * channels, channels}};
}

/// Collects the entries of a batch.
class Assembly {
 public:
  Assembly(PendingBatch& pending, const PipelineConfig& config, Pool& pool)
      : pending_(pending), config_(config), pool_(pool) {}

  void add(const std::string& name) {
    if (name == kIndexField) {
      return add_numbers<std::int64_t>(name, [&](std::size_t row) { return pending_.rows[row].index; });
    }
    if (name == kValidField) return add_numbers<bool>(name, [&](std::size_t row) { return pending_.rows[row].valid; });
    if (Column* column = find(name)) return add_column(*column);
    if (add_views(name)) return;
    if (name.ends_with(kLengthSuffix)) {
      if (const Column* column = find(name.substr(0, name.size() - kLengthSuffix.size()))) return add_lengths(*column);
    }
    fail<ArgumentError>("`fields` asks for '{}', but the map does not give it.", name);
  }

  void add_all() {
    for (Column& column : pending_.columns) {
      const std::string name(field_of_view(column.name()));
      if (name == column.name()) {
        add_column(column);
      } else if (std::ranges::count(entries_, name, &Batch::Entry::name) == 0) {
        add_views(name);
      }
    }
  }

  Batch finish() {
    return {pending_.rows.size(), std::move(entries_), std::move(leases_), std::move(pending_.collated)};
  }

 private:
  Column* find(const std::string& name) const {
    const auto column = std::ranges::find(pending_.columns, name, &Column::name);
    return column == pending_.columns.end() ? nullptr : &*column;
  }

  void add_column(Column& column) {
    const Form& form = column.outcome().form;
    if (form.kind == Kind::kArray) {
      add_tensor(column.name(), column.take_lease(), form);
    } else {
      entries_.push_back({.name = column.name(), .kind = form.kind, .strings = column.strings()});
    }
    if (!column.has_lengths()) return;
    const std::string name = column.name() + std::string(kLengthSuffix);
    if (find(name) == nullptr && std::ranges::count(config_.fields, name) == 0) add_lengths(column);
  }

  /// Returns whether there are any.
  bool add_views(const std::string& name) {
    Batch::Entry entry = {.name = name};
    for (Column& column : pending_.columns) {
      if (field_of_view(column.name()) != name) continue;
      if (column.outcome().form.kind != Kind::kArray || column.outcome().ragged) {
        fail<ArgumentError>("Each of the Views of '{}' must be an array with one shape for all samples.", name);
      }
      const std::shared_ptr<Lease> lease = column.take_lease();
      entry.views.push_back(stack(lease, column.outcome().form, pending_.rows.size()));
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

  template <typename T, typename NumberOfRow>
  void add_numbers(const std::string& name, NumberOfRow number_of) {
    add_tensor(name, pool_.lease(name, pending_.rows.size() * sizeof(T)), {.dtype = dtype_of<T>()});
    const std::span<T> numbers = entries_.back().tensor->as<T>();
    for (std::size_t row = 0; row < numbers.size(); ++row) numbers[row] = static_cast<T>(number_of(row));
  }

  void add_tensor(const std::string& name, const std::shared_ptr<Lease>& lease, const Form& form) {
    entries_.push_back({.name = name, .tensor = stack(lease, form, pending_.rows.size())});
    leases_.push_back(lease);
  }

  PendingBatch& pending_;
  const PipelineConfig& config_;
  Pool& pool_;
  std::vector<Batch::Entry> entries_;
  std::vector<std::weak_ptr<Lease>> leases_;
};

}  // namespace

std::exception_ptr too_many_bad(std::uint64_t count, const std::string& example) {
  return std::make_exception_ptr(SampleError(
      fmt::format("{} samples in a row are bad, which is too many to skip. One of them:\n{}", count, example)));
}

void BatchStatus::add(BatchStatus& other) {
  bytes_read += other.bytes_read;
  jpeg += other.jpeg;
  skipped.merge(other.skipped);
  for (const auto& [message, row] : other.warnings) {
    std::size_t& first_row = warnings.try_emplace(message, row).first->second;
    first_row = std::min(first_row, row);
  }
  if (!other.error || (error && error_row <= other.error_row)) return;
  std::swap(error, other.error);
  error_row = other.error_row;
}

void BatchStatus::fail_at(std::size_t row, std::exception_ptr cause) {
  if (error && error_row <= row) return;
  error = std::move(cause);
  error_row = row;
}

bool PendingBatch::finalize_columns(const PipelineConfig& config, Pool* pool) try {
  if (status.error || (!columns.empty() && columns.back().is_finalized())) return false;
  for (Column& column : columns) {
    // Stopping here keeps the order in which faults are found the same, whoever finalizes.
    if (!column.finalize([&](std::size_t row) { return config.dataset->describe(rows[row].index); }, pool))
      return false;
  }
  return true;
} catch (...) {
  status.fail_at(rows.size(), std::current_exception());
  return false;
}

BatchStatus PendingBatch::mix(const PipelineConfig& config, Stripe stripe, Scratch& scratch) const {
  BatchStatus outcome;
  try {
    Rng rng{draw_key, rows[0].place, kBatchDrawKey};
    scratch.reset();
    if (config.batch_steps) config.batch_steps->run(columns, rows.size(), stripe, rng, scratch);
  } catch (...) {
    outcome.fail_at(rows.size(), std::current_exception());
  }
  return outcome;
}

void PendingBatch::finalize(const PipelineConfig& config, Pool& pool, Scratch& scratch) {
  if (!finalize_columns(config, &pool)) return;
  BatchStatus mixed = mix(config, {}, scratch);
  status.add(mixed);
}

void PendingBatch::collate(const PipelineConfig& config) try {
  if (status.error) return;
  Rng rng{draw_key, rows[0].place, kCollateDrawKey};
  CollateContext context = {objects, rng};
  collated = config.collate(context);
  objects.clear();
} catch (...) {
  status.fail_at(rows.size(), std::current_exception());
}

void PendingBatch::assemble(const PipelineConfig& config, Pool& pool) try {
  if (batch || status.error) return;
  Assembly assembly(*this, config, pool);
  for (const std::string& name : config.fields) assembly.add(name);
  if (config.fields.empty()) assembly.add_all();
  batch = assembly.finish();
} catch (...) {
  status.fail_at(rows.size(), std::current_exception());
}

}  // namespace dlfeed::detail
