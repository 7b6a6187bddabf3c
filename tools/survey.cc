#include "tools/survey.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/fields.h"
#include "core/index.h"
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

std::optional<Range> range_of(std::vector<std::uint64_t> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return Range{values.front(), values[values.size() / 2], values.back()};
}

void measure(const Dataset& dataset, Survey& survey) {
  std::vector<std::array<std::vector<std::uint64_t>, 3>> sizes(survey.fields.size());
  std::vector<Value> values(sizes.size());
  const Limits limits = dataset.limits();
  Scratch scratch;
  std::uint64_t bad = 0;
  for (const std::uint64_t index : spread_over(dataset.size(), kMostMeasured)) {
    scratch.reset();
    ++survey.samples_measured;
    try {
      read_checked(dataset, {index, all_fields(dataset.schema()), values, scratch});
      for (std::size_t i = 0; i < values.size(); ++i) {
        sizes[i][0].push_back(values[i].data().size());
        if (values[i].kind() != Kind::kImage) continue;
        const image::Size size = image::Encoded(values[i].data(), limits).size();
        sizes[i][1].push_back(static_cast<std::uint64_t>(size.width));
        sizes[i][2].push_back(static_cast<std::uint64_t>(size.height));
      }
    } catch (const Error&) {
      ++bad;
    }
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    survey.fields[i].bytes = range_of(sizes[i][0]);
    survey.fields[i].width = range_of(sizes[i][1]);
    survey.fields[i].height = range_of(sizes[i][2]);
  }
  if (bad != 0)
    survey.warnings.push_back(fmt::format("{} of the {} samples that were looked at are bad. --verify lists all.", bad,
                                          survey.samples_measured));
}

void count_classes(const Dataset& dataset, Survey& survey) {
  const Schema& schema = dataset.schema();
  const std::optional<std::size_t> field = schema.find("label");
  if (!field || !is_whole_number(schema.fields[*field])) return;
  std::map<std::int64_t, std::uint64_t> counts;
  for (std::size_t label = 0; label < schema.classes.size(); ++label) counts[static_cast<std::int64_t>(label)] = 0;

  // In passes that each cover the whole dataset, so that what is counted in the time stands for all of it.
  const std::vector<std::uint64_t> indices = spread_over(dataset.size(), kMostCounted);
  const std::size_t passes = dataset.blocks().most_at_once ? 1 : divide_up<std::size_t>(indices.size(), 1000);
  std::vector<Value> values(schema.fields.size());
  Scratch scratch;
  ProgressBar progress;
  for (std::size_t pass = 0; pass < passes && progress.seconds() < kMostSecondsCounting; ++pass) {
    for (std::size_t i = pass; i < indices.size(); i += passes, scratch.reset()) {
      progress.show("Counting the classes");
      try {
        read_checked(dataset, {indices[i], {&*field, 1}, values, scratch});
        ++counts[whole_number_in(values[*field])];
        ++survey.samples_counted;
      } catch (const Error&) {
        // A bad sample has no class.
      }
    }
    if (counts.size() > kMostClasses) return;
  }
  for (const auto& [label, samples] : counts)
    survey.classes.push_back({label, label_text(Value::scalar(label, scratch), schema), samples});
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
  count_classes(dataset, result);
  add_warnings(opened, result);
  return result;
}

}  // namespace dlfeed::tools
