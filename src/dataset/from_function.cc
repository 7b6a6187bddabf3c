#include "dlfeed/from_function.h"

#include "core/fail.h"
#include "core/fields.h"

namespace dlfeed {
namespace {

std::vector<Field> fields_of_first_sample(std::uint64_t size, const SampleFunction& function) {
  if (size == 0) fail<ArgumentError>("A dataset with no samples needs the fields of its schema.");
  Scratch scratch;
  std::vector<Field> fields;
  for (const auto& [name, value] : function(0, scratch)) fields.push_back(field_of(name, value));
  if (fields.empty()) fail<ArgumentError>("The dataset's function gave sample 0 no field.");
  return fields;
}

class FunctionDataset final : public Dataset {
 public:
  FunctionDataset(std::uint64_t size, SampleFunction function, FromFunctionOptions options)
      : size_(size), function_(std::move(function)), options_(std::move(options)) {}

  std::uint64_t size() const override { return size_; }
  const Schema& schema() const override { return options_.schema; }
  bool is_repeatable() const override { return options_.is_repeatable; }

  void read(ReadContext& context) const override {
    const Sample sample = function_(context.index, context.scratch);
    const std::vector<Field>& fields = schema().fields;
    const auto is_given = [&](const Field& field) { return sample.find(field.name) != nullptr; };
    if (sample.size() != fields.size() || !std::ranges::all_of(fields, is_given)) {
      fail("The dataset's function gave the fields {}, and its schema has {}.",
           quoted_list(sample, [](const Sample::Entry& entry) { return entry.name; }),
           quoted_list(fields, [](const Field& field) { return field.name; }));
    }
    for (const std::size_t field : context.wanted) context.values[field] = sample[fields[field].name];
  }

 private:
  std::uint64_t size_;
  SampleFunction function_;
  FromFunctionOptions options_;
};

}  // namespace

DatasetPtr from_function(std::uint64_t size, SampleFunction function, FromFunctionOptions options) {
  if (!function) fail<ArgumentError>("A dataset needs a function, but got an empty one.");
  if (options.schema.fields.empty()) options.schema.fields = fields_of_first_sample(size, function);
  for (const Field& field : options.schema.fields) check_field_name(field.name);
  return std::make_shared<FunctionDataset>(size, std::move(function), std::move(options));
}

}  // namespace dlfeed
