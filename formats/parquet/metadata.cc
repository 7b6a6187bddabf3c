#include "formats/parquet/metadata.h"

#include <algorithm>

#include "core/limit_checks.h"
#include "formats/parquet/thrift_reader.h"

// The ids of fields are those in parquet.thrift.
namespace dlfeed::formats::parquet {
namespace {

using Meaning = Annotation::Meaning;

template <typename Enum>
Enum read_enum(ThriftReader& in) {
  return static_cast<Enum>(std::min<std::uint64_t>(in.read_count(), kUnknownCode));
}

int read_small(ThriftReader& in) { return static_cast<int>(std::clamp<std::int64_t>(in.read_integer(), -9999, 9999)); }

Annotation read_logical_type(ThriftReader& in) {
  enum Id : std::uint8_t {
    kString = 1,
    kMap,
    kList,
    kEnum,
    kDecimal,
    kInteger = 10,
    kNull,
    kJson,
    kFloat16 = 15,
    kVariant
  };
  Annotation type = {Meaning::kUnknown};
  in.read_struct([&](int id) {
    // Dates, times, BSON, UUIDs and variants are given as they are stored.
    if (id <= kVariant) type.meaning = Meaning::kNone;
    if (id == kString || id == kEnum || id == kJson) type.meaning = Meaning::kText;
    if (id == kMap) type.meaning = Meaning::kMap;
    if (id == kList) type.meaning = Meaning::kList;
    if (id == kNull) type.meaning = Meaning::kNull;
    if (id == kFloat16) type.meaning = Meaning::kFloat16;
    if (id == kDecimal) {
      type.meaning = Meaning::kDecimal;
      in.read_struct([&](int member) {
        if (member == 1) type.decimal.scale = read_small(in);
        if (member == 2) type.decimal.precision = read_small(in);
      });
    } else if (id == kInteger) {
      type.meaning = Meaning::kInteger;
      in.read_struct([&](int member) {
        if (member == 1) type.bits = in.read_integer();
        if (member == 2) type.is_signed = in.read_bool();
      });
    }
  });
  return type;
}

Annotation annotation_of_converted_type(std::uint64_t code, tables::Decimal decimal) {
  enum Code : std::uint8_t {
    kUtf8,
    kMap,
    kMapEntry,
    kList,
    kEnum,
    kDecimal,
    kUInt8 = 11,
    kInt8 = 15,
    kJson = 19,
    kInterval = 21
  };
  if (code == kUtf8 || code == kEnum || code == kJson) return {Meaning::kText};
  if (code == kMap || code == kMapEntry) return {Meaning::kMap};
  if (code == kList) return {Meaning::kList};
  if (code == kDecimal) return {Meaning::kDecimal, decimal};
  if (code >= kUInt8 && code < kJson) return {Meaning::kInteger, {}, 8 << (code - kUInt8) % 4, code >= kInt8};
  return {code <= kInterval ? Meaning::kNone : Meaning::kUnknown};
}

SchemaNode read_schema_node(ThriftReader& in) {
  SchemaNode node;
  std::optional<std::uint64_t> converted;
  std::optional<Annotation> logical;
  tables::Decimal decimal;
  in.read_struct([&](int id) {
    if (id == 1) node.physical = read_enum<Physical>(in);
    if (id == 2) node.type_length = static_cast<std::uint64_t>(std::max<std::int64_t>(in.read_integer(), 0));
    if (id == 3) node.repetition = read_enum<Repetition>(in);
    if (id == 4) node.name = in.read_string();
    if (id == 5) node.children = in.read_count();
    if (id == 6) converted = in.read_count();
    if (id == 7) decimal.scale = read_small(in);
    if (id == 8) decimal.precision = read_small(in);
    if (id == 10) logical = read_logical_type(in);
  });
  node.annotation = logical ? *logical : converted ? annotation_of_converted_type(*converted, decimal) : Annotation();
  return node;
}

std::uint64_t read_data_page_count(ThriftReader& in) {
  PageType type = PageType::kIndex;
  std::uint64_t count = 0;
  in.read_struct([&](int id) {
    if (id == 1) type = read_enum<PageType>(in);
    if (id == 3) count = in.read_count();
  });
  return type == PageType::kData || type == PageType::kDataV2 ? count : 0;
}

void read_chunk_metadata(ThriftReader& in, ColumnChunk& chunk) {
  const auto check_encoding = [&] {
    if (const auto encoding = read_enum<Encoding>(in); encoding > Encoding::kByteStreamSplit)
      chunk.unknown_encoding = encoding;
  };
  std::uint64_t dictionary = 0;
  in.read_struct([&](int id) {
    if (id == 2) in.read_list(check_encoding);
    if (id == 4) chunk.codec = read_enum<Codec>(in);
    if (id == 5) chunk.entries = in.read_count();
    if (id == 6) chunk.uncompressed_bytes = in.read_count();
    if (id == 7) chunk.extent.size = in.read_count();
    if (id == 9) chunk.extent.offset = in.read_count();
    if (id == 11) dictionary = in.read_count();
    if (id == 13) in.read_list([&] { chunk.data_pages += read_data_page_count(in); });
  });
  // Some writers give 0 for a dictionary that is not there.
  if (dictionary != 0) chunk.extent.offset = std::min(chunk.extent.offset, dictionary);
}

ColumnChunk read_chunk(ThriftReader& in) {
  ColumnChunk chunk;
  in.read_struct([&](int id) {
    if (id == 1) chunk.is_in_other_file = !in.read_string().empty();
    if (id == 3) read_chunk_metadata(in, chunk);
    if (id == 4) chunk.offset_index.offset = in.read_count();
    if (id == 5) chunk.offset_index.size = in.read_count();
    if (id == 8) chunk.is_encrypted = true;
  });
  return chunk;
}

void read_key_value(ThriftReader& in, Footer& footer) {
  std::string key;
  in.read_struct([&](int id) {
    if (id == 1) key = in.read_string();
    if (id == 2) footer.key_values[key] = in.read_string();
  });
}

void read_data_page_header(ThriftReader& in, PageHeader& header) {
  in.read_struct([&](int id) {
    if (id == 1) header.entries = in.read_count();
    if (id == 2) header.encoding = read_enum<Encoding>(in);
    if (id == 3) header.definition_encoding = read_enum<Encoding>(in);
    if (id == 4) header.repetition_encoding = read_enum<Encoding>(in);
  });
}

void read_dictionary_page_header(ThriftReader& in, PageHeader& header) {
  in.read_struct([&](int id) {
    if (id == 1) header.entries = in.read_count();
    if (id == 2) header.encoding = read_enum<Encoding>(in);
  });
}

void read_data_page_v2_header(ThriftReader& in, PageHeader& header) {
  in.read_struct([&](int id) {
    if (id == 1) header.entries = in.read_count();
    if (id == 3) header.rows = in.read_count();
    if (id == 4) header.encoding = read_enum<Encoding>(in);
    if (id == 5) header.definition_bytes = in.read_count();
    if (id == 6) header.repetition_bytes = in.read_count();
    if (id == 7) header.is_compressed = in.read_bool();
  });
}

}  // namespace

Footer parse_footer(Bytes bytes, const Limits& limits) {
  ThriftReader in(bytes, "Its footer");
  Footer footer;
  // A struct of one byte becomes one of a hundred.
  std::uint64_t memory = 0;
  const auto add = [&](auto& list, auto item) {
    check_opening_bytes("Its footer", memory += 2 * sizeof(item), limits);
    list.push_back(std::move(item));
  };
  const auto read_row_group = [&] {
    RowGroup group;
    in.read_struct([&](int id) {
      if (id == 1) in.read_list([&] { add(group.chunks, read_chunk(in)); });
      if (id == 3) group.rows = in.read_count();
    });
    add(footer.row_groups, std::move(group));
  };
  in.read_struct([&](int id) {
    if (id == 2) in.read_list([&] { add(footer.schema, read_schema_node(in)); });
    if (id == 3) footer.rows = in.read_count();
    if (id == 4) in.read_list(read_row_group);
    if (id == 5) in.read_list([&] { read_key_value(in, footer); });
  });
  return footer;
}

PageHeader parse_page_header(Bytes bytes) {
  ThriftReader in(bytes, "A page's header");
  PageHeader header;
  in.read_struct([&](int id) {
    if (id == 1) header.type = read_enum<PageType>(in);
    if (id == 2) header.uncompressed_bytes = in.read_count();
    if (id == 3) header.stored_bytes = in.read_count();
    if (id == 4) header.crc = static_cast<std::uint32_t>(in.read_integer());
    if (id == 5) read_data_page_header(in, header);
    if (id == 7) read_dictionary_page_header(in, header);
    if (id == 8) read_data_page_v2_header(in, header);
  });
  header.header_bytes = in.bytes_read();
  return header;
}

std::vector<PageLocation> parse_offset_index(Bytes bytes) {
  ThriftReader in(bytes, "Its offset index");
  std::vector<PageLocation> pages;
  const auto read_location = [&] {
    PageLocation& page = pages.emplace_back();
    in.read_struct([&](int id) {
      if (id == 1) page.extent.offset = in.read_count();
      if (id == 2) page.extent.size = in.read_count();
      if (id == 3) page.first_row = in.read_count();
    });
  };
  in.read_struct([&](int id) {
    if (id == 1) in.read_list(read_location);
  });
  return pages;
}

}  // namespace dlfeed::formats::parquet
