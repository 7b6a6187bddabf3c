#include "formats/json_lines/inference.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::formats::json_lines {

/// What has been seen at one place in the lines.
struct Inference::Node {
  enum Type : std::uint8_t { kBool, kNumber, kText, kList, kObject };

  void note_number(std::string_view text) {
    if (const std::optional<std::int64_t> integer = parse_as<std::int64_t>(text)) {
      has_negative = has_negative || *integer < 0;
    } else if (text.find_first_not_of("-0123456789") != std::string_view::npos) {
      has_float = true;
    } else {
      (parse_as<std::uint64_t>(text) ? has_unsigned : has_huge) = true;
    }
  }

  /// Why no one column can hold its values, or empty. Numbers among text are text.
  std::string conflict() const {
    constexpr std::array kNames = {"true or false", "a number", "text", "a list", "an object"};
    for (std::size_t a = 0; a < first_line.size(); ++a) {
      for (std::size_t b = a + 1; b < first_line.size(); ++b) {
        if (first_line.at(a) == 0 || first_line.at(b) == 0 || (a == kNumber && b == kText)) continue;
        return fmt::format("it is {} in line {}, and {} in line {}", kNames.at(a), first_line.at(a), kNames.at(b),
                           first_line.at(b));
      }
    }
    return "";
  }

  /// `places` counts where a value could have stood, with the nulls and the keys that were left out.
  void add_columns(Column column, std::vector<std::int64_t> lists, std::uint64_t places,
                   std::vector<Column>& columns) const {
    tables::ColumnType& type = column.type;
    type.refuse(conflict());
    if (type.obstacle.empty() && item) {
      column.steps.emplace_back();
      lists.push_back(values == places && length != 0 ? length : kVaries);
      return item->add_columns(std::move(column), std::move(lists), items, columns);
    }
    if (type.obstacle.empty() && !members.empty()) {
      for (const auto& [key, member] : members) {
        Column inner = column;
        inner.steps.emplace_back(key);
        inner.type.field.name = tables::member_name(type.field.name, key);
        member->add_columns(std::move(inner), lists, places, columns);
      }
      return;
    }
    if (values == 0 || first_line[kObject] != 0) type.refuse("it holds no values");
    const bool is_text = first_line[kText] != 0 || (!has_float && (has_huge || (has_unsigned && has_negative)));
    type.field.dtype = is_text                  ? DType::kUInt8
                       : first_line[kBool] != 0 ? DType::kBool
                       : has_float              ? DType::kFloat64
                       : has_unsigned           ? DType::kUInt64
                                                : DType::kInt64;
    type.set_nesting(is_text ? Kind::kText : Kind::kArray, lists);
    columns.push_back(std::move(column));
  }

  /// Those that are not null.
  std::uint64_t values = 0;
  /// For each type, the first line that has one here, or 0.
  std::array<std::uint64_t, 5> first_line{};

  bool has_float = false;
  bool has_negative = false;
  /// Integers that need a uint64, and those that even it cannot hold.
  bool has_unsigned = false;
  bool has_huge = false;

  std::unique_ptr<Node> item;
  std::uint64_t items = 0;
  /// That of all its lists, or `kVaries`.
  std::int64_t length = 0;

  std::vector<std::pair<std::string, std::unique_ptr<Node>>> members;
  std::map<std::string, Node*, std::less<>> members_by_key;
  /// The parent's `values` when it last had this member.
  std::uint64_t last_object = 0;
};

Inference::Inference(const Limits& limits) : counted_(limits), root_(std::make_unique<Node>()) {}

Inference::~Inference() = default;

void Inference::add(const Line& line, std::uint64_t line_number) {
  line_number_ = line_number;
  add(line.object(), *root_, 0);
}

void Inference::add(const Json& value, Node& node, std::size_t depth) {
  if (value.IsNull()) return;
  ++node.values;
  const Node::Type type = value.IsBool()     ? Node::kBool
                          : value.IsArray()  ? Node::kList
                          : value.IsObject() ? Node::kObject
                          : is_number(value) ? Node::kNumber
                                             : Node::kText;
  if (node.first_line.at(type) == 0) node.first_line.at(type) = line_number_;
  if (type == Node::kNumber && !node.has_float) node.note_number(text_in(value));
  if (type == Node::kObject) add_members(value, node, depth);
  if (type != Node::kList) return;
  if (!node.item) {
    counted_.count_field(depth + 1, /*is_leaf=*/false);
    node.item = std::make_unique<Node>();
    node.length = value.Size();
  }
  if (node.length != value.Size()) node.length = kVaries;
  node.items += value.Size();
  for (const Json& item : value.GetArray()) add(item, *node.item, depth + 1);
}

void Inference::add_members(const Json& object, Node& node, std::size_t depth) {
  for (const auto& [name, value] : object.GetObject()) {
    const std::string_view key = text_in(name);
    auto known = node.members_by_key.find(key);
    if (known == node.members_by_key.end()) {
      counted_.count_field(depth + 1, /*is_leaf=*/true);
      known =
          node.members_by_key.emplace(key, node.members.emplace_back(key, std::make_unique<Node>()).second.get()).first;
    }
    Node& member = *known->second;
    if (std::exchange(member.last_object, node.values) == node.values)
      fail<SampleError>("It has the key '{}' twice.", key);
    add(value, member, depth + 1);
  }
}

std::vector<Column> Inference::columns() const {
  std::vector<Column> columns;
  if (!root_->members.empty()) root_->add_columns({}, {}, root_->values, columns);
  return columns;
}

}  // namespace dlfeed::formats::json_lines
