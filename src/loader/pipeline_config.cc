#include "loader/pipeline_config.h"

#include <algorithm>

#include "core/fail.h"
#include "core/roles.h"
#include "dataset/field_reading.h"
#include "dataset/reading.h"
#include "dlfeed/open.h"
#include "transforms/fill.h"

namespace dlfeed::detail {
namespace {

std::vector<std::string> checked_fields(const LoaderOptions& options, const Schema& schema) {
  for (const std::string& name : options.fields) {
    if (std::ranges::count(options.fields, name) > 1) fail<ArgumentError>("The field '{}' is asked for twice.", name);
    // What a map gives is known only when it runs.
    if (options.map || name == kIndexField || name == kValidField) continue;
    const auto is_field_and = [&](std::string_view suffix) {
      return name.ends_with(suffix) && schema.find(name.substr(0, name.size() - suffix.size()));
    };
    if (is_field_and(kLengthSuffix) || (is_field_and(kSizeSuffix) && !options.transforms.empty())) continue;
    const auto gives_it = [&](const RaggedField& field) { return field.name + std::string(kOffsetsSuffix) == name; };
    if (std::ranges::none_of(options.ragged, gives_it)) schema.position_of(name);
  }
  return options.fields;
}

Program program_for(const Dataset& dataset, const LoaderOptions& options,
                    const std::function<bool(std::string_view)>& is_needed) {
  Program program(with_roles(schema_of_frames(dataset), roles_in(options)), options.transforms, options.channels_first,
                  is_needed);
  for (const auto& [name, value] : options.pad_values) {
    if (!options.map) dataset.schema().position_of(name);
  }
  for (Program::Slot& slot : program.slots) {
    slot.has_frames = traits_at(dataset, slot.position, 0).frame && !describes_objects(slot.type.annotation());
    const auto padding = options.pad_values.find(slot.type.name);
    if (padding == options.pad_values.end()) continue;
    slot.pad_value = padding->second;
    if (slot.type.dtype && !options.map)
      check_fits("`pad_values`", slot.type.name, {&slot.pad_value, 1}, *slot.type.dtype);
  }
  return program;
}

}  // namespace

PipelineConfig::PipelineConfig(DatasetPtr from, const LoaderOptions& options, const InternalOptions& internal)
    : dataset(std::move(from)),
      limits(dataset->limits()),
      map(options.map),
      collate(options.collate),
      fields(checked_fields(options, dataset->schema())),
      on_error(options.on_error),
      pad_values(options.pad_values.begin(), options.pad_values.end()),
      program(program_for(*dataset, options, [this](std::string_view name) { return map || needs(name); })),
      reader(*dataset, program),
      ragged(options, dataset->schema(), program),
      is_repeatable(!map && dataset->is_repeatable() && program.is_repeatable),
      is_remote(dlfeed::is_remote(*dataset)),
      reads_cold(internal.reads_cold),
      clock(*internal.clock) {
  for (const Field& field : dataset->schema().fields) {
    has_strings = has_strings || (field.kind != Kind::kArray && field.kind != Kind::kImage);
    has_varying_arrays =
        has_varying_arrays || (field.kind == Kind::kArray && !field.shape.empty() && field.shape[0] == kVaries);
  }
  if (dataset->is_repeatable() && SeekTable::is_of_use(dataset->schema()))
    seek_table = std::make_unique<SeekTable>(dataset->size(), OpenOptions().seek_memory, nullptr);
  if (!options.batch_transforms.empty()) {
    batch_steps.emplace(options.batch_transforms, dataset->schema(), program, map != nullptr);
  }
}

bool PipelineConfig::needs(std::string_view name) const {
  return fields.empty() || std::ranges::any_of(fields, [name](std::string_view asked) {
           return asked.starts_with(name) && (asked == name || asked.substr(name.size()) == kLengthSuffix ||
                                              asked.substr(name.size()) == kOffsetsSuffix);
         });
}

bool PipelineConfig::expects_to_vary(std::string_view added, std::size_t rank) const {
  return has_varying_arrays || (has_strings && rank == 1) || pad_values.contains(added);
}

}  // namespace dlfeed::detail
