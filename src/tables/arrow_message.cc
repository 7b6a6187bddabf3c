#include "tables/arrow_message.h"

#include "core/limit_checks.h"
#include "tables/flat_table.h"

// The numbers that are passed to a FlatTable are the places of fields in Arrow's Schema.fbs, Message.fbs and File.fbs.
namespace dlfeed::tables {
namespace {

enum class TypeCode : std::uint8_t {
  kNull = 1,
  kInt,
  kFloat,
  kBinary,
  kUtf8,
  kBool,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kInterval,
  kList,
  kStruct,
  kUnion,
  kFixedBinary,
  kFixedList,
  kMap,
  kDuration,
  kLargeBinary,
  kLargeUtf8,
  kLargeList,
  kRunEnds,
  kBinaryView,
  kUtf8View,
  kListView,
  kLargeListView,
};

std::string integer_format(const FlatTable& type) {
  const auto bits = type.number<std::int32_t>(0);
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return "?";
  const std::string_view letters = type.number<std::uint8_t>(1) != 0 ? "csil" : "CSIL";
  return {letters[std::countr_zero(static_cast<unsigned>(bits / 8))]};
}

/// Units of time are left out where they do not change the size.
std::string format_of(TypeCode code, const FlatTable& type) {
  using enum TypeCode;
  switch (code) {
    case kInt:
      return integer_format(type);
    case kFloat:
      return {std::string_view("efg?")[std::min<std::uint16_t>(type.number<std::uint16_t>(0), 3)]};
    case kDecimal:
      return fmt::format("d:{},{},{}", type.number<int>(0), type.number<int>(1), type.number<int>(2, 128));
    case kDate:
      return type.number<std::int16_t>(0, 1) == 0 ? "tdD" : "tdm";
    case kTime:
      return type.number<int>(1, 32) == 32 ? "ttm" : "ttn";
    case kUnion:
      return type.number<std::int16_t>(0) == 0 ? "+us" : "+ud";
    case kFixedBinary:
      return fmt::format("w:{}", type.number<int>(0));
    case kFixedList:
      return fmt::format("+w:{}", type.number<int>(0));
    default:
      break;
  }
  static const std::map<TypeCode, std::string> kPlain = {
      {kNull, "n"},        {kBinary, "z"},     {kUtf8, "u"},           {kBool, "b"},     {kTimestamp, "ts"},
      {kInterval, "ti"},   {kList, "+l"},      {kStruct, "+s"},        {kMap, "+m"},     {kDuration, "tD"},
      {kLargeBinary, "Z"}, {kLargeUtf8, "U"},  {kLargeList, "+L"},     {kRunEnds, "+r"}, {kBinaryView, "vz"},
      {kUtf8View, "vu"},   {kListView, "+vl"}, {kLargeListView, "+vL"}};
  const auto found = kPlain.find(code);
  return found != kPlain.end() ? found->second : fmt::format("?{}", static_cast<int>(code));
}

class SchemaParser {
 public:
  explicit SchemaParser(const Limits& limits) : limits_(limits), counted_(limits) {}

  ArrowField parse(const FlatTable& schema) {
    if (schema.number<std::int16_t>(0) != 0) fail<SampleError>("It was written by a big-endian machine.");
    ArrowField root;
    read_metadata(schema.tables(2), root);
    for (const FlatTable& field : schema.tables(1)) root.children.push_back(parse_field(field, 1));
    return root;
  }

 private:
  /// Many tables may point at one long string.
  std::string copy(std::string_view text) {
    check_opening_bytes("Its schema", bytes_copied_ += sizeof(std::string) + text.size(), limits_);
    return std::string(text);
  }

  void read_metadata(const std::vector<FlatTable>& pairs, ArrowField& field) {
    for (const FlatTable& pair : pairs) field.metadata.emplace(copy(pair.text(0)), copy(pair.text(1)));
  }

  ArrowField parse_field(const FlatTable& table, std::size_t depth) {
    ArrowField field = {copy(table.text(0)), format_of(TypeCode{table.number<std::uint8_t>(2)}, table.table(3))};
    read_metadata(table.tables(6), field);
    const std::vector<FlatTable> children = table.tables(5);
    counted_.count_field(depth, children.empty());
    for (const FlatTable& child : children) field.children.push_back(parse_field(child, depth + 1));
    const FlatTable dictionary = table.table(4);
    if (!dictionary) return field;
    ArrowField indices = {field.name, dictionary.table(1) ? integer_format(dictionary.table(1)) : "i"};
    indices.dictionary_id = dictionary.number<std::int64_t>(0);
    indices.children.push_back(std::move(field));
    return indices;
  }

  const Limits& limits_;
  SchemaLimits counted_;
  std::uint64_t bytes_copied_ = 0;
};

template <typename Struct>
std::vector<Struct> structs_in(const FlatTable& table, int field) {
  const Bytes bytes = table.structs(field, sizeof(Struct));
  std::vector<Struct> structs(bytes.size() / sizeof(Struct));
  copy_bytes(bytes, structs.data());
  return structs;
}

BatchMessage parse_batch(const FlatTable& table) {
  BatchMessage batch = {table.number<std::uint64_t>(0), structs_in<BatchMessage::Node>(table, 1),
                        structs_in<Extent>(table, 2), structs_in<std::uint64_t>(table, 4)};
  if (const FlatTable compression = table.table(3)) {
    batch.codec = BatchMessage::Codec{compression.number<std::uint8_t>(0)};
    if (batch.codec >= BatchMessage::Codec::kNone) fail<SampleError>("It is compressed by an unknown codec.");
  }
  return batch;
}

/// Calls `parse` with the root table.
template <typename Parse>
auto with_root(Bytes flatbuffer, const Parse& parse) {
  if (flatbuffer.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) fail<SampleError>("Its Arrow metadata is corrupt.");
  const std::vector<std::byte> aligned(flatbuffer.begin(), flatbuffer.end());
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(aligned.data()), aligned.size());
  return parse(FlatTable::root(aligned, verifier));
}

}  // namespace

ArrowMessage parse_message(Bytes flatbuffer, const Limits& limits) {
  enum Header : std::uint8_t { kSchema = 1, kDictionary, kRecordBatch };
  constexpr std::int16_t kVersion4 = 3;
  return with_root(flatbuffer, [&](const FlatTable& message) -> ArrowMessage {
    if (message.number<std::int16_t>(0) < kVersion4) fail<SampleError>("It is corrupt, or older than Arrow 0.8.");
    const auto kind = message.number<std::uint8_t>(1);
    const FlatTable header = message.table(2);
    const auto body_bytes = message.number<std::uint64_t>(3);
    if (kind == kSchema) return {SchemaParser(limits).parse(header), body_bytes};
    if (kind == kRecordBatch) return {parse_batch(header), body_bytes};
    if (kind != kDictionary) fail<SampleError>("It holds a message that is no part of a table.");
    BatchMessage values = parse_batch(header.table(1));
    values.dictionary_id = header.number<std::int64_t>(0);
    values.is_delta = header.number<std::uint8_t>(2) != 0;
    return {std::move(values), body_bytes};
  });
}

ArrowFooter parse_footer(Bytes flatbuffer, const Limits& limits) {
  struct Block {
    std::uint64_t offset;
    std::uint32_t metadata_bytes;
    std::uint64_t body_bytes;
  };
  return with_root(flatbuffer, [&](const FlatTable& table) {
    ArrowFooter footer = {SchemaParser(limits).parse(table.table(1)), {}};
    for (const int field : {2, 3}) {
      for (const Block& block : structs_in<Block>(table, field))
        footer.messages.push_back({block.offset, block.metadata_bytes});
    }
    return footer;
  });
}

}  // namespace dlfeed::tables
