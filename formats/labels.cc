#include "formats/labels.h"

#include <algorithm>
#include <map>

#include "core/encoding.h"
#include "core/limit_checks.h"
#include "core/text.h"

namespace dlfeed::formats {
namespace {

/// Without one pair of the brackets or quotes in `pairs`, which lists the opening and the closing one of each.
std::string_view unwrapped(std::string_view text, std::string_view pairs) {
  text = trim(text);
  for (; text.size() >= 2 && !pairs.empty(); pairs.remove_prefix(2)) {
    if (text.front() == pairs[0] && text.back() == pairs[1]) return text.substr(1, text.size() - 2);
  }
  return text;
}

/// Sets `classes`, and returns the number of each name.
template <typename Names>
std::vector<std::int64_t> number_by_sorted_name(const Names& names, std::vector<std::string>& classes) {
  // Composing accents is slow, so it is done once for each spelling.
  std::map<std::string_view, std::int64_t> number_of_spelling;
  for (std::size_t i = 0; i < names.size(); ++i) number_of_spelling.try_emplace(names[i]);
  for (const auto& [spelling, number] : number_of_spelling) classes.push_back(class_name(spelling));
  std::ranges::sort(classes, python_less);
  classes.erase(std::unique(classes.begin(), classes.end()), classes.end());
  for (auto& [spelling, number] : number_of_spelling)
    number = std::ranges::lower_bound(classes, class_name(spelling), python_less) - classes.begin();

  std::vector<std::int64_t> numbers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) numbers[i] = number_of_spelling.at(names[i]);
  return numbers;
}

}  // namespace

Lists<std::string_view> split_lists(const StringList& cells) {
  std::string_view delimiters = " \t\n";
  for (const std::string_view preferred : {",", ";", "|"}) {
    if (cells.text.find(preferred) != std::string::npos) delimiters = preferred;
  }
  Lists<std::string_view> lists;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    for (const std::string_view piece : split(unwrapped(cells[row], "[](){}"), delimiters)) {
      if (const std::string_view item = unwrapped(piece, "''\"\""); !item.empty()) lists.items.push_back(item);
    }
    lists.ends.push_back(lists.items.size());
  }
  return lists;
}

std::string class_name(std::string_view label) { return composed(trim(label)); }

ClassLabels::ClassLabels(const StringList& cells) : labels(number_by_sorted_name(cells, classes)) {}

MultiHotLabels::MultiHotLabels(Lists<std::string_view> names, const Limits& limits) {
  labels.ends = std::move(names.ends);
  if (!std::ranges::all_of(names.items,
                           [](std::string_view name) { return parse_as<std::uint32_t>(name).has_value(); })) {
    labels.items = number_by_sorted_name(names.items, classes);
    return;
  }
  for (const std::string_view name : names.items) labels.items.push_back(*parse_as<std::uint32_t>(name));
  const std::uint64_t count = labels.items.empty() ? 0 : static_cast<std::uint64_t>(std::ranges::max(labels.items)) + 1;
  check_opening_bytes("A class for each number up to its highest label", count * sizeof(std::string), limits);
  for (std::uint64_t number = 0; number < count; ++number) classes.push_back(std::to_string(number));
}

Field MultiHotLabels::field(std::string name) const {
  return {std::move(name), Kind::kArray, DType::kFloat32, {std::ssize(classes)}};
}

Value MultiHotLabels::value(std::size_t index, Scratch& scratch) const {
  const std::span<float> vector = scratch.allocate<float>(classes.size());
  std::ranges::fill(vector, 0.0F);
  for (const std::int64_t label : labels[index]) vector[static_cast<std::size_t>(label)] = 1;
  return Value::array(vector, {std::ssize(classes)});
}

}  // namespace dlfeed::formats
