#include "loader/pipeline_config.h"

#include <algorithm>

#include "core/fail.h"
#include "dataset/reading.h"
#include "dlfeed/open.h"

namespace dlfeed::detail {
namespace {

std::vector<std::string> checked_fields(const LoaderOptions& options, const Schema& schema) {
  for (const std::string& name : options.fields) {
    if (std::ranges::count(options.fields, name) > 1) fail<ArgumentError>("The field '{}' is asked for twice.", name);
    // What a map gives is known only when it runs.
    if (options.map || name == kIndexField || name == kValidField) continue;
    if (name.ends_with(kLengthSuffix) && schema.find(name.substr(0, name.size() - kLengthSuffix.size()))) continue;
    schema.position_of(name);
  }
  return options.fields;
}

}  // namespace

PipelineConfig::PipelineConfig(DatasetPtr from, const LoaderOptions& options, const InternalOptions& internal)
    : dataset(std::move(from)),
      limits(dataset->limits()),
      map(options.map),
      collate(options.collate),
      fields(checked_fields(options, dataset->schema())),
      on_error(options.on_error),
      program(dataset->schema(), options.transforms, options.masks, options.channels_first,
              [this](std::string_view name) { return map || needs(name); }),
      is_repeatable(!map && dataset->is_repeatable() && program.is_repeatable),
      is_remote(dlfeed::is_remote(*dataset)),
      reads_cold(internal.reads_cold),
      clock(*internal.clock) {
  if (dataset->is_repeatable() && SeekTable::is_of_use(dataset->schema()))
    seek_table = std::make_unique<SeekTable>(dataset->size(), OpenOptions().seek_memory, nullptr);
  if (!options.batch_transforms.empty()) {
    batch_steps.emplace(options.batch_transforms, dataset->schema(), program, map != nullptr);
  }
}

bool PipelineConfig::needs(std::string_view name) const {
  return fields.empty() || std::ranges::any_of(fields, [name](std::string_view asked) {
           return asked == name || (asked.starts_with(name) && asked.substr(name.size()) == kLengthSuffix);
         });
}

}  // namespace dlfeed::detail
