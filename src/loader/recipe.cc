#include "loader/recipe.h"

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "dataset/view.h"
#include "dlfeed/transforms.h"

namespace dlfeed::detail {
namespace {

void check_fields(const std::vector<std::string>& fields, const Schema& schema, bool has_map) {
  for (const std::string& name : fields) {
    if (std::ranges::count(fields, name) > 1) fail<ArgumentError>("The field '{}' is asked for twice.", name);
    // What a map gives is known only when it runs.
    if (has_map || name == kIndexField || name == kValidField) continue;
    if (name.ends_with(kLengthSuffix) && schema.find(name.substr(0, name.size() - kLengthSuffix.size()))) continue;
    schema.position_of(name);
  }
}

bool varies(const Field& field) {
  if (field.kind == Kind::kArray) return !field.shape.empty() && field.shape[0] == kVaries;
  return field.kind != Kind::kImage;
}

bool is_built_in(const Step& step) {
  return dynamic_cast<const transforms::detail::BuiltIn*>(&step.transform()) != nullptr;
}

}  // namespace

Recipe::Recipe(DatasetPtr from, const LoaderOptions& options)
    : dataset(std::move(from)),
      limits(dataset->limits()),
      map(options.map),
      collate(options.collate),
      fields(options.fields),
      on_error(options.on_error) {
  const Schema& schema = dataset->schema();
  check_fields(fields, schema, map != nullptr);
  for (const auto& [name, steps] : options.transforms) schema.position_of(name);

  is_native = !map && dlfeed::is_native(*dataset);
  for (std::size_t position = 0; position < schema.fields.size(); ++position) {
    const Field& field = schema.fields[position];
    if (!map && !needs(field.name)) continue;
    const auto steps = options.transforms.find(field.name);
    inputs.push_back({field.name, steps == options.transforms.end() ? Steps() : steps->second,
                      checksum(bytes_of(field.name)), varies(field)});
    inputs.back().is_plain_array = field.kind == Kind::kArray && inputs.back().steps.empty();
    positions.push_back(position);
    is_native = is_native && std::ranges::all_of(inputs.back().steps, is_built_in);
  }
}

bool Recipe::needs(std::string_view name) const {
  return fields.empty() || std::ranges::any_of(fields, [name](std::string_view asked) {
           return asked == name || (asked.starts_with(name) && asked.substr(name.size()) == kLengthSuffix);
         });
}

}  // namespace dlfeed::detail
