// Flattens an Arrow schema into columns.

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "tables/arrow_column.h"

namespace dlfeed::tables {
namespace {

using Lengths = std::vector<std::int64_t>;

/// What the fields around a column have said of it.
struct Enclosure {
  ArrowColumn column{};
  Lengths lists{};
  /// From a tensor type, the axes that its lists stand for. Empty otherwise.
  Lengths axes{};
};

/// Reads the shape of Arrow's own tensor type, or of the `Array2D` to `Array5D` of Hugging Face's datasets.
void note_tensor_type(const ArrowField& field, Enclosure& enclosure) try {
  const std::string_view extension = field.metadata_at("ARROW:extension:name");
  const bool is_arrows = extension == "arrow.fixed_shape_tensor";
  if (!is_arrows && !extension.starts_with("datasets.features.features.Array")) return;
  const auto parameters = nlohmann::json::parse(field.metadata_at("ARROW:extension:metadata"));
  if (is_arrows && parameters.contains("permutation") &&
      !std::ranges::is_sorted(parameters["permutation"].get<Lengths>()))
    enclosure.column.type.refuse("its tensors have permuted axes");
  enclosure.axes = enclosure.lists;
  for (const nlohmann::json& length : is_arrows ? parameters.at("shape") : parameters.at(0))
    enclosure.axes.push_back(length.is_number_unsigned() ? std::max(length.get<std::int64_t>(), kVaries) : kVaries);
} catch (const nlohmann::json::exception&) {
  enclosure.column.type.refuse("the shape of its tensors is corrupt");
}

std::string describe_unknown(std::string_view format) {
  if (format == "n") return "it holds only nulls";
  const std::string_view kind = format.starts_with("+u")   ? "a union"
                                : format.starts_with("+v") ? "a list view"
                                : format.starts_with("ti") ? "an interval"
                                : format == "+r"           ? "run-end encoded"
                                                           : "unknown";
  return fmt::format("its Arrow type '{}' is {}", format, kind);
}

ArrowColumn finish_column(Enclosure enclosure) {
  ColumnType& type = enclosure.column.type;
  const ArrowLayout& leaf = enclosure.column.steps.back().layout;
  using enum ArrowLayout::Storage;
  const bool is_string = leaf.storage == kStrings || leaf.storage == kFixedStrings || leaf.storage == kStringViews;
  type.field.dtype = leaf.dtype;
  type.set_nesting(leaf.is_text ? Kind::kText : is_string ? Kind::kBytes : Kind::kArray, enclosure.lists);
  const Lengths& axes = enclosure.axes;
  const bool can_reshape = axes.size() == type.depth || std::ranges::count(axes, kVaries) == 0;
  if (!axes.empty() && can_reshape && axes.size() <= Shape::kMaxRank && type.field.kind == Kind::kArray) {
    type.field.shape = {};
    for (const std::int64_t length : axes) type.field.shape.push_back(length);
  }
  return std::move(enclosure.column);
}

void add_columns(const ArrowField& field, std::size_t node, Enclosure enclosure, std::vector<ArrowColumn>& columns) {
  using enum ArrowLayout::Storage;
  const ArrowLayout layout(field.format);
  ColumnType& type = enclosure.column.type;
  const bool is_list = layout.storage == kList || layout.storage == kFixedList;
  const bool has_children = is_list || layout.storage == kStruct || field.dictionary_id;
  if (has_children && !enclosure.column.steps.empty() && enclosure.column.steps.back().is_dictionary)
    type.refuse("it is a dictionary of lists or structs");
  if (layout.storage == kUnknown) type.refuse(describe_unknown(field.format));
  if (field.dictionary_id && (layout.storage != kNumbers || layout.dtype >= DType::kFloat16))
    type.refuse("the indices of its dictionary are no integers");
  if (has_children && field.children.empty() && node != 0) type.refuse("it has no members");
  enclosure.column.steps.push_back({node, layout, field.dictionary_id.has_value()});
  note_tensor_type(field, enclosure);
  if (is_list) enclosure.lists.push_back(layout.storage == kList ? kVaries : static_cast<std::int64_t>(layout.width));
  if (!has_children || (field.children.empty() && node != 0))
    return columns.push_back(finish_column(std::move(enclosure)));

  const std::string name = type.field.name;
  ++node;
  for (const ArrowField& child : field.children) {
    if (layout.storage == kStruct) type.field.name = member_name(name, child.name);
    add_columns(child, node, enclosure, columns);
    node += child.count_nodes();
  }
}

}  // namespace

std::vector<ArrowColumn> columns_of(const ArrowField& schema) {
  std::vector<ArrowColumn> columns;
  add_columns(schema, 0, {}, columns);
  return columns;
}

}  // namespace dlfeed::tables
