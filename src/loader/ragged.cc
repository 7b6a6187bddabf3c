#include "loader/ragged.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/fail.h"
#include "core/fields.h"

namespace dlfeed::detail {
namespace {

/// Calls `visitor` with a value of an integer dtype's C++ type. False for any other dtype.
template <typename Visitor>
bool visit_integer(DType dtype, const Visitor& visitor) {
  return [&]<typename... Types>(Types... examples) {
    return ((dtype == dtype_of<Types>() && (visitor(examples), true)) || ...);
  }(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{}, std::int16_t{}, std::int32_t{},
         std::int64_t{});
}

/// The axis that the schema says varies. Empty where steps or the map may change that, so that only a batch can tell.
std::optional<int> axis_in_schema(const Field& field, bool may_change) {
  const auto varying = std::ranges::count(field.shape, kVaries);
  if (field.kind == Kind::kArray && varying == 1)
    return static_cast<int>(std::ranges::find(field.shape, kVaries) - field.shape.begin());
  if (may_change) return std::nullopt;
  if (field.kind != Kind::kArray || field.shape.empty())
    fail<ArgumentError>("`ragged` is for arrays with an axis, and '{}' is {}.", field.name, type_of(field));
  if (varying == 0) return 0;
  fail<ArgumentError>(
      R"('{0}' is {1}, so two of its axes vary, and `ragged` can join only one. If the others agree, name it: ragged={{"{0}": 0}}.)",
      field.name, type_of(field));
}

}  // namespace

Ragged::Ragged(const LoaderOptions& options, const Schema& schema, const Program& program) : indexes_(options.indexes) {
  const auto slot_of = [&](std::string_view option, const std::string& name) -> const Program::Slot* {
    const auto output = std::ranges::find(program.outputs, name, &Program::Output::name);
    if (output != program.outputs.end()) return &program.slots[output->slot];
    if (options.map) return nullptr;
    fail<ArgumentError>("`{}` names '{}', but the loader delivers {}.", option, name,
                        quoted_list(program.outputs, [](const Program::Output& each) { return each.name; }));
  };
  for (const auto& [name, axis] : options.ragged) {
    const Program::Slot* const slot = slot_of("ragged", name);
    Joining joining = {axis, indexes_.contains(name)};
    if (!axis && slot != nullptr && slot->type.is_per_box) joining.axis = 0;
    if (!joining.axis && slot != nullptr)
      joining.axis = axis_in_schema(schema.fields[slot->position], slot->has_steps || options.map);
    if (!joinings_.emplace(name, joining).second) fail<ArgumentError>("`ragged` has '{}' twice.", name);
    if (options.pad_values.contains(name))
      fail<ArgumentError>("'{}' is ragged, so it is not padded. Take it out of `pad_values`.", name);
  }
  for (const auto& [name, target] : indexes_) {
    slot_of("indexes", name);
    if (!joinings_.contains(target))
      fail<ArgumentError>("'{}' indexes '{}', which must then be in `ragged`.", name, target);
    // Its samples are checked one by one, before a batch could tell.
    joinings_[target].axis = joinings_[target].axis.value_or(0);
  }
}

const Joining* Ragged::joining_of(std::string_view field) const {
  const auto found = joinings_.find(field);
  return found == joinings_.end() ? nullptr : &found->second;
}

void Ragged::check_indexes(const std::function<Plan*(std::string_view)>& plan_of) const {
  for (const auto& [name, target] : indexes_) {
    Plan* const of_indices = plan_of(name);
    Plan* const of_target = plan_of(target);
    if (of_indices == nullptr || of_target == nullptr)
      fail<ArgumentError>("`indexes` needs both '{}' and '{}' among the fields that are delivered.", name, target);
    const Shape shape = of_target->form().shape;
    const std::int64_t count = shape[joining_of(target)->axis_in(shape, target)];
    const Value& indices = of_indices->value();
    const auto check = [&, &field = name, &nodes = target]<typename T>(T /*example*/) {
      const std::span<const T> all = indices.as<T>();
      const auto outside = std::ranges::find_if(
          all, [&](T index) { return static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(count); });
      if (outside != all.end())
        fail<SampleError>("Its '{}' has the index {}, which is outside its '{}' of {} rows.", field, *outside, nodes,
                          count);
    };
    if (indices.kind() != Kind::kArray || !visit_integer(indices.dtype(), check))
      fail<ArgumentError>("`indexes` is for integers, and '{}' is {}.", name, type_of(indices));
  }
}

void Ragged::shift_indexes(std::span<Column> columns, std::size_t rows) const {
  for (const auto& [name, target] : indexes_) {
    Column& indices = *std::ranges::find(columns, name, &Column::name);
    const Column& indexed = *std::ranges::find(columns, target, &Column::name);
    visit_integer(indices.outcome().form.dtype, [&]<typename T>(T /*example*/) {
      if (std::cmp_greater(indexed.offset(rows) - 1, std::numeric_limits<T>::max())) {
        fail<ArgumentError>(
            "The batch has {} rows of '{}', which '{}' cannot index: it is {}. Give it Cast(\"int64\").",
            indexed.offset(rows), indexed.name(), indices.name(), name_of(dtype_of<T>()));
      }
      indices.for_each_run([&](std::size_t row, std::span<std::byte> run) {
        const auto start = static_cast<T>(indexed.offset(row));
        for (T& index : std::span(reinterpret_cast<T*>(run.data()), run.size() / sizeof(T)))
          index = static_cast<T>(index + start);
      });
    });
  }
}

}  // namespace dlfeed::detail
