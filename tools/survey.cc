#include "tools/survey.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/fields.h"
#include "core/index.h"
#include "core/missing_value.h"
#include "dataset/reading.h"
#include "formats/format.h"
#include "image/decode.h"
#include "tools/progress.h"

namespace dlfeed::tools {
namespace {

constexpr std::uint64_t kMostMeasured = 200;
constexpr std::uint64_t kMostCounted = 2'000'000;
constexpr double kMostSecondsCounting = 10;
constexpr std::size_t kMostClasses = 100'000;

/// Reads a sample's fields, and leaves out those that are null. Any other fault is thrown.
class FieldReader {
 public:
  FieldReader(const Dataset& dataset, std::vector<std::size_t> fields)
      : dataset_(dataset), fields_(std::move(fields)), values_(dataset.schema().fields.size()) {}

  /// Calls `visit` with each field's position and its value, or null.
  void read(std::uint64_t index, const std::function<void(std::size_t, const Value*)>& visit) {
    scratch_.reset();
    const bool has_all = try_to_read(index, fields_);
    for (const std::size_t field : fields_)
      visit(field, has_all || try_to_read(index, {&field, 1}) ? &values_[field] : nullptr);
  }

 private:
  bool try_to_read(std::uint64_t index, std::span<const std::size_t> fields) try {
    read_checked(dataset_, {index, fields, values_, scratch_});
    return true;
  } catch (const MissingValue&) {
    return false;
  }

  const Dataset& dataset_;
  std::vector<std::size_t> fields_;
  std::vector<Value> values_;
  Scratch scratch_;
};

void measure(const Dataset& dataset, Survey& survey) {
  struct Sizes {
    Histogram bytes;
    Histogram width;
    Histogram height;
  };
  std::vector<Sizes> sizes(survey.fields.size());
  const auto note = [&](std::size_t field, const Value* value) {
    if (value == nullptr) return survey.fields[field].cells.add_null();
    survey.fields[field].cells.add(*value);
    sizes[field].bytes.add(value->data().size());
    if (value->kind() != Kind::kImage) return;
    const image::Size size = image::Encoded(value->data(), dataset.limits()).size();
    sizes[field].width.add(size.width);
    sizes[field].height.add(size.height);
  };
  FieldReader reader(dataset, all_fields(dataset.schema()));
  std::uint64_t bad = 0;
  for (const std::uint64_t index : spread_over(dataset.size(), kMostMeasured)) {
    ++survey.samples_measured;
    try {
      reader.read(index, note);
    } catch (const Error&) {
      ++bad;
    }
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    survey.fields[i].bytes = sizes[i].bytes.range();
    survey.fields[i].width = sizes[i].width.range();
    survey.fields[i].height = sizes[i].height.range();
  }
  if (bad != 0)
    survey.warnings.push_back(fmt::format("{} of the {} samples that were looked at are bad. --verify lists all.", bad,
                                          survey.samples_measured));
}

/// The fields that are cheap to read for every sample.
std::vector<std::size_t> small_fields(const Dataset& dataset, const Survey& survey) {
  constexpr std::uint64_t kSmallBytes = 1024;
  std::vector<std::size_t> fields = all_fields(dataset.schema());
  std::erase_if(fields, [&](std::size_t field) {
    const FieldSurvey& each = survey.fields[field];
    return each.field.kind == Kind::kImage || (each.bytes && (*each.bytes)[1] > kSmallBytes);
  });
  return fields;
}

void count_cells(const Dataset& dataset, Survey& survey) {
  const Schema& schema = dataset.schema();
  const std::vector<std::size_t> fields = small_fields(dataset, survey);
  if (fields.empty()) return;
  for (const std::size_t field : fields) survey.fields[field].cells = {};
  const std::optional<std::size_t> label = schema.find("label");
  bool has_classes = label && is_whole_number(schema.fields[*label]);
  std::map<std::int64_t, std::uint64_t> counts;
  for (std::int64_t each = 0; each < std::ssize(schema.classes); ++each) counts[each] = 0;
  const auto note = [&](std::size_t field, const Value* value) {
    if (value == nullptr) return survey.fields[field].cells.add_null();
    survey.fields[field].cells.add(*value);
    if (has_classes && field == label) ++counts[whole_number_in(*value)];
    has_classes = has_classes && counts.size() <= kMostClasses;
  };

  // In passes that each cover the whole dataset, so that what is counted in the time stands for all of it. Where blocks
  // are costly there is one pass, which may end early.
  const std::vector<std::uint64_t> indices = spread_over(dataset.size(), kMostCounted);
  const std::size_t passes = dataset.blocks().most_at_once ? 1 : divide_up<std::size_t>(indices.size(), 1000);
  FieldReader reader(dataset, fields);
  ProgressBar progress;
  for (std::size_t pass = 0; pass < passes && progress.seconds() < kMostSecondsCounting; ++pass) {
    for (std::size_t i = pass; i < indices.size() && progress.seconds() < 2 * kMostSecondsCounting; i += passes) {
      progress.show("Counting");
      try {
        reader.read(indices[i], note);
        ++survey.samples_counted;
      } catch (const Error&) {
        // A bad sample is not counted.
      }
    }
  }
  Scratch scratch;
  for (const auto& [number, samples] : counts) {
    if (has_classes) survey.classes.push_back({number, label_text(Value::scalar(number, scratch), schema), samples});
  }
}

void add_warnings(const Opened& opened, Survey& survey) {
  std::ranges::copy(opened.warnings.content, std::back_inserter(survey.warnings));
  if (!opened.warnings.speed.empty()) survey.warnings.push_back(opened.warnings.speed);
  constexpr std::uint64_t kLargeSide = 1024;
  for (const FieldSurvey& each : survey.fields) {
    if (!each.width || std::max((*each.width)[1], (*each.height)[1]) <= kLargeSide) continue;
    survey.warnings.push_back(
        fmt::format("The images of '{}' are about {}x{}. If training uses smaller ones, `dl-convert --max-side N` "
                    "saves most of the decoding.",
                    each.field.name, (*each.width)[1], (*each.height)[1]));
  }
}

}  // namespace

std::string label_text(const Value& label, const Schema& schema) {
  if (label.kind() == Kind::kText) return std::string(label.as_text());
  if (!is_whole_number({"", label.kind(), label.dtype(), label.shape()})) return "";
  const std::int64_t number = whole_number_in(label);
  return static_cast<std::size_t>(number) < schema.classes.size() ? schema.classes[static_cast<std::size_t>(number)]
                                                                  : std::to_string(number);
}

Survey survey(const Opened& opened) {
  const Dataset& dataset = *opened.dataset;
  const Part& first = opened.parts[0];
  Survey result = {first.dataset->format(), opened.parts.size(), dataset.size()};
  for (const Field& field : dataset.schema().fields) {
    const auto choice = std::ranges::find(opened.fields, field.name, &FieldChoice::name);
    const auto position = first.dataset->schema().find(choice == opened.fields.end() ? field.name : choice->stored);
    result.fields.push_back({field, position ? first.dataset->storage_of(*position) : ""});
  }
  measure(dataset, result);
  count_cells(dataset, result);
  add_warnings(opened, result);
  return result;
}

}  // namespace dlfeed::tools
