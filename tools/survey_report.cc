#include "tools/survey_report.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/roles.h"
#include "core/terminal.h"
#include "core/text.h"

namespace dlfeed::tools {
namespace {

using Json = nlohmann::ordered_json;

template <typename Show>
std::string range_text(const Range& range, Show show) {
  return range[0] == range[2] ? show(range[0])
                              : fmt::format("{} (from {} to {})", show(range[1]), show(range[0]), show(range[2]));
}

Json number_json(long double number, DType dtype) {
  if (dtype == DType::kUInt64) return static_cast<std::uint64_t>(number);
  return is_whole(dtype) ? Json(static_cast<std::int64_t>(number)) : Json(static_cast<double>(number));
}

std::string number_text(long double number, DType dtype) {
  return is_whole(dtype) ? number_json(number, dtype).dump() : fmt::format("{:.6g}", number);
}

/// Empty where an array's length is fixed, and its type says it.
std::optional<Range> lengths_of(const FieldSurvey& each) {
  const bool is_fixed = each.field.kind == Kind::kArray && (each.field.shape.empty() || each.field.shape[0] != kVaries);
  return is_fixed ? std::nullopt : each.cells.lengths.range();
}

/// Its lengths, its range of values, and how many are missing.
std::string cells_text(const FieldSurvey& each) {
  const CellTally& cells = each.cells;
  const DType dtype = each.field.dtype;
  std::vector<std::string> parts;
  if (const std::optional<Range> lengths = lengths_of(each)) {
    parts.push_back(fmt::format("length {}{}",
                                range_text(*lengths, [](std::uint64_t length) { return std::to_string(length); }),
                                each.field.kind == Kind::kText ? " characters" : ""));
  }
  if (cells.numbers)
    parts.push_back(fmt::format("values from {} to {}", number_text((*cells.numbers)[0], dtype),
                                number_text((*cells.numbers)[1], dtype)));
  if (cells.missing != 0) parts.push_back(fmt::format("{} of {} missing", cells.missing, cells.seen));
  if (cells.empty != 0) parts.push_back(fmt::format("{} of {} missing or empty", cells.empty, cells.seen));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string field_text(const FieldSurvey& each, std::size_t columns) {
  const auto number = [](std::uint64_t value) { return std::to_string(value); };
  std::string lines = wrapped(fmt::format("{}: {}", one_line(each.field.name),
                                          each.field.kind == Kind::kImage ? "image files" : type_of(each.field)),
                              columns, "  ");
  if (const std::string role = description_of(each.field.annotation); !role.empty())
    lines += wrapped(role, columns, "      ");
  if (each.width)
    lines +=
        wrapped(fmt::format("width {}, height {}", range_text(*each.width, number), range_text(*each.height, number)),
                columns, "      ");
  if (each.bytes && (each.field.kind != Kind::kArray || !each.field.shape.empty()))
    lines += wrapped(range_text(*each.bytes, size_text) + " a sample", columns, "      ");
  if (const std::string cells = cells_text(each); !cells.empty()) lines += wrapped(cells, columns, "      ");
  return each.storage.empty() ? lines : lines + wrapped(one_line(each.storage), columns, "      ");
}

std::string classes_text(const Survey& survey) {
  constexpr std::size_t kAtEachEnd = 6;
  std::vector<ClassCount> classes = survey.classes;
  std::ranges::stable_sort(classes, std::greater<>(), &ClassCount::samples);
  const std::uint64_t most = classes.front().samples;
  const std::uint64_t least = classes.back().samples;
  std::string lines = fmt::format(
      "\n{} classes, with {} sample(s) each{}:\n", classes.size(),
      most == least ? std::to_string(most) : fmt::format("{} to {}", least, most),
      survey.samples_counted == survey.samples ? "" : fmt::format(" among {} counted", survey.samples_counted));
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (i == kAtEachEnd && classes.size() > 2 * kAtEachEnd + 1) {
      lines += fmt::format("  {:>9}  {} more\n", "...", classes.size() - 2 * kAtEachEnd);
      i = classes.size() - kAtEachEnd;
    }
    const double share =
        static_cast<double>(classes[i].samples) / static_cast<double>(std::max<std::uint64_t>(most, 1));
    lines += fmt::format("  {:9}  {:20}  {}\n", classes[i].samples, bar(share, 20), one_line(classes[i].name));
  }
  return lines;
}

Json json_of(const FieldSurvey& each) {
  Json json = {{"kind", name_of(each.field.kind)}};
  if (const std::string role = description_of(each.field.annotation); !role.empty()) json["role"] = role;
  if (each.field.kind == Kind::kArray) {
    json["dtype"] = name_of(each.field.dtype);
    json["shape"] = Json::array();
    for (const std::int64_t length : each.field.shape)
      json["shape"].push_back(length == kVaries ? Json() : Json(length));
  }
  for (const auto& [name, range] :
       {std::pair{"bytes", each.bytes}, {"width", each.width}, {"height", each.height}, {"length", lengths_of(each)}}) {
    if (range) json[name] = {{"min", (*range)[0]}, {"median", (*range)[1]}, {"max", (*range)[2]}};
  }
  if (const auto& numbers = each.cells.numbers)
    json["values"] = {{"min", number_json((*numbers)[0], each.field.dtype)},
                      {"max", number_json((*numbers)[1], each.field.dtype)}};
  json.update({{"seen", each.cells.seen}, {"missing", each.cells.missing}, {"empty", each.cells.empty}});
  if (!each.storage.empty()) json["storage"] = each.storage;
  return json;
}

}  // namespace

std::string as_text(const Survey& survey, std::string_view title, std::size_t columns) {
  std::string text = wrapped(one_line(title), columns) +
                     wrapped(fmt::format("{} samples in {}{}", survey.samples, survey.format,
                                         survey.shards > 1 ? fmt::format(", in {} shards", survey.shards) : ""),
                             columns);
  text += survey.samples_measured == survey.samples
              ? "\nFields:\n"
              : fmt::format("\nFields, with the sizes of {} samples:\n", survey.samples_measured);
  for (const FieldSurvey& field : survey.fields) text += field_text(field, columns);
  if (!survey.classes.empty()) text += classes_text(survey);
  if (!survey.warnings.empty()) text += "\nWarnings:\n";
  for (std::string warning : survey.warnings) {
    std::ranges::replace(warning, '\n', ' ');
    text += wrapped(printable(warning), columns, "  - ");
  }
  return text;
}

std::string as_text(const std::vector<Problem>& problems, std::uint64_t samples, std::size_t columns) {
  if (problems.empty()) return fmt::format("\nAll {} samples are sound.\n", samples);
  const auto bad = std::ranges::count_if(problems, [&](const Problem& each) { return each.index < samples; });
  std::string text = fmt::format("\n{} of {} samples are bad{}:\n", bad, samples,
                                 bad < std::ssize(problems) ? ", and others may be lost" : "");
  for (const Problem& each : problems) text += wrapped(one_line(each.message), columns, "  - ");
  return text;
}

Json as_json(const Survey& survey, const std::optional<std::vector<Problem>>& problems) {
  Json json = {{"format", survey.format},
               {"shards", survey.shards},
               {"samples", survey.samples},
               {"fields", Json::object()},
               {"samples_measured", survey.samples_measured},
               {"classes", Json::array()},
               {"samples_counted", survey.samples_counted},
               {"warnings", survey.warnings}};
  for (const FieldSurvey& each : survey.fields) json["fields"][each.field.name] = json_of(each);
  for (const ClassCount& each : survey.classes)
    json["classes"].push_back({{"label", each.label}, {"name", each.name}, {"samples", each.samples}});
  if (!problems) return json;
  json["problems"] = Json::array();
  for (const Problem& each : *problems)
    json["problems"].push_back({{"index", each.index}, {"key", each.key}, {"message", each.message}});
  return json;
}

}  // namespace dlfeed::tools
