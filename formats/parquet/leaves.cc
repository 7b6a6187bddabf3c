#include "formats/parquet/leaves.h"

#include <array>

#include "core/fail.h"
#include "formats/base64.h"
#include "formats/parquet/codecs.h"
#include "tables/arrow_column.h"
#include "tables/arrow_message.h"

namespace dlfeed::formats::parquet {
namespace {

std::optional<DType> integer_dtype(const Annotation& annotation, Physical physical) {
  if (physical != (annotation.bits == 64 ? Physical::kInt64 : Physical::kInt32)) return std::nullopt;
  if (annotation.bits != 8 && annotation.bits != 16 && annotation.bits != 32 && annotation.bits != 64)
    return std::nullopt;
  return dtype_named(fmt::format("{}int{}", annotation.is_signed ? "" : "u", annotation.bits));
}

/// Empty if the annotation is not one of numbers, or does not suit the physical type.
std::optional<DType> dtype_of_numbers(const SchemaNode& node) {
  using enum Annotation::Meaning;
  using enum Physical;
  constexpr std::array kPlainTypes = {DType::kBool,  DType::kInt32,   DType::kInt64,
                                      DType::kInt64, DType::kFloat32, DType::kFloat64};
  const Annotation& annotation = node.annotation;
  const Physical physical = *node.physical;
  if (annotation.meaning == kNone && physical < kByteArray) return kPlainTypes.at(static_cast<std::size_t>(physical));
  if (annotation.meaning == kInteger) return integer_dtype(annotation, physical);
  if (annotation.meaning == kFloat16 && physical == kFixedByteArray && node.type_length == 2) return DType::kFloat16;
  if (annotation.meaning == kDecimal && (physical == kInt32 || physical == kInt64 || physical >= kByteArray))
    return annotation.decimal.dtype();
  return std::nullopt;
}

void set_element(const SchemaNode& node, Leaf& leaf) {
  using enum Annotation::Meaning;
  tables::ColumnType& type = leaf.type;
  const Annotation::Meaning meaning = node.annotation.meaning;
  leaf.physical = *node.physical;
  leaf.type_length = node.type_length;
  if (meaning == kNull) return type.refuse("it holds only nulls");
  if (leaf.physical > Physical::kFixedByteArray || meaning == kUnknown) return type.refuse("its type is unknown");
  if (leaf.physical == Physical::kFixedByteArray && (node.type_length == 0 || node.type_length >> 31 != 0))
    return type.refuse("its values have no valid length");
  if (meaning == kDecimal) leaf.decimal = node.annotation.decimal;
  const std::optional<DType> dtype = dtype_of_numbers(node);
  const bool holds_strings = leaf.physical >= Physical::kByteArray && (meaning == kNone || meaning == kText);
  if (!dtype && !holds_strings) return type.refuse("its logical type does not suit its physical type");
  type.field.dtype = dtype.value_or(DType::kUInt8);
  type.set_nesting(dtype              ? Kind::kArray
                   : meaning == kText ? Kind::kText
                                      : Kind::kBytes,
                   std::vector(leaf.item_levels.size(), kVaries));
}

class SchemaWalk {
 public:
  SchemaWalk(const std::vector<SchemaNode>& nodes, const Limits& limits) : nodes_(nodes), counted_(limits) {}

  std::vector<Leaf> leaves() && {
    const SchemaNode& root = next();
    for (std::uint64_t i = 0; i < root.children; ++i) visit(root, true, {}, 1);
    if (position_ != nodes_.size()) fail_on_corruption();
    return std::move(leaves_);
  }

 private:
  [[noreturn]] static void fail_on_corruption() { fail<SampleError>("Its schema is corrupt."); }

  const SchemaNode& next() {
    if (position_ == nodes_.size()) fail_on_corruption();
    return nodes_[position_++];
  }

  /// A list or a map is a group around a repeated group, and a list's has one child. Only the outermost of these gives
  /// the column a name. Older writers leave out the middle group of a list of structs, and show that by its name.
  void visit(const SchemaNode& parent, bool is_named, Leaf leaf, std::size_t depth) {
    using enum Annotation::Meaning;
    const SchemaNode& node = next();
    if (node.repetition > Repetition::kRepeated) fail_on_corruption();
    counted_.count_field(depth, node.children == 0);
    const bool is_repeated = node.repetition == Repetition::kRepeated;
    const bool is_in_list = is_repeated && parent.children == 1 && parent.annotation.meaning == kList;
    const bool is_in_map = is_repeated && parent.children == 1 && parent.annotation.meaning == kMap;
    std::string& name = leaf.type.field.name;
    if (is_named && !is_in_list && !is_in_map) name = tables::member_name(name, node.name);
    if (node.repetition != Repetition::kRequired) ++leaf.defined;
    if (is_repeated) leaf.item_levels.push_back(leaf.defined);
    if (node.children == 0 && node.physical) {
      set_element(node, leaf);
      return leaves_.push_back(std::move(leaf));
    }
    if (node.annotation.meaning == kUnknown) leaf.type.refuse("its type is unknown");
    const bool wraps_item =
        is_in_list && node.children == 1 && node.name != "array" && node.name != parent.name + "_tuple";
    for (std::uint64_t i = 0; i < node.children; ++i) visit(node, !wraps_item, leaf, depth + 1);
  }

  const std::vector<SchemaNode>& nodes_;
  std::size_t position_ = 0;
  tables::SchemaLimits counted_;
  std::vector<Leaf> leaves_;
};

void check_chunk(const ColumnChunk& chunk, tables::ColumnType& type) {
  if (chunk.is_encrypted) type.refuse("it is encrypted");
  if (chunk.is_in_other_file) type.refuse("its values are in another file");
  if (chunk.unknown_encoding)
    type.refuse(fmt::format("its encoding {} is unknown", static_cast<int>(*chunk.unknown_encoding)));
  if (!can_decompress(chunk.codec)) type.refuse(fmt::format("it is compressed with {}", name_of(chunk.codec)));
}

/// Arrow's writers store their own schema too, in base64.
tables::ArrowField arrow_schema_in(std::string_view base64, const Limits& limits) {
  // The message starts with a marker and its length.
  constexpr std::size_t kPrefixBytes = 8;
  if (const std::optional<std::string> message = from_base64(base64); message && message->size() > kPrefixBytes) {
    auto parsed = tables::parse_message(bytes_of(*message).subspan(kPrefixBytes), limits);
    if (auto* const schema = std::get_if<tables::ArrowField>(&parsed.content)) return std::move(*schema);
  }
  fail<SampleError>("The Arrow schema in its footer is corrupt.");
}

/// Only Arrow's schema knows which lists have a fixed length, or are tensors.
void take_shapes(const tables::ArrowField& schema, std::vector<Leaf>& leaves) {
  const std::vector<tables::ArrowColumn> columns = tables::columns_of(schema);
  for (std::size_t i = 0; i < leaves.size() && columns.size() == leaves.size(); ++i) {
    const tables::ColumnType& from = columns[i].type;
    tables::ColumnType& to = leaves[i].type;
    if (from.depth != to.depth || from.depth == 0 || from.field.kind != Kind::kArray || to.field.kind != Kind::kArray)
      continue;
    if (from.obstacle.empty()) to.field.shape = from.field.shape;
  }
}

}  // namespace

std::size_t Leaf::width() const {
  constexpr std::array<std::size_t, 7> kWidths = {0, 4, 8, 12, 4, 8, 0};
  return physical == Physical::kFixedByteArray ? type_length : kWidths.at(static_cast<std::size_t>(physical));
}

Leaves leaves_of(const Footer& footer, const Limits& limits) {
  Leaves leaves = {SchemaWalk(footer.schema, limits).leaves(), {}};
  for (const RowGroup& group : footer.row_groups) {
    if (group.chunks.size() != leaves.columns.size())
      fail<SampleError>("Its footer is corrupt: a row group does not fit the schema.");
    for (std::size_t i = 0; i < group.chunks.size(); ++i) check_chunk(group.chunks[i], leaves.columns[i].type);
  }
  const auto& stored = footer.key_values;
  if (stored.contains("ARROW:schema")) {
    const tables::ArrowField schema = arrow_schema_in(stored.at("ARROW:schema"), limits);
    take_shapes(schema, leaves.columns);
    leaves.features = schema.metadata_at("huggingface");
  }
  if (stored.contains("huggingface")) leaves.features = stored.at("huggingface");
  return leaves;
}

}  // namespace dlfeed::formats::parquet
