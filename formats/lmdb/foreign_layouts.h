#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "core/string_list.h"
#include "formats/format.h"

/// The ways in which others lay samples out in LMDB.
namespace dlfeed::formats::lmdb {

/// All entries of one database, in the order of its cursor.
struct Entries {
  StringList keys;
  std::vector<Extent> values;
};

/// Stands for a value that a sample should have, and has not.
inline constexpr Extent kNoValue = {std::numeric_limits<std::uint64_t>::max(), 0};

struct Column {
  Field field;
  /// Where each sample's value lies.
  std::vector<Extent> values{};
  /// Null where the stored bytes are the value.
  Value (*decode)(Bytes stored, const Field& field, Scratch& scratch) = nullptr;
};

struct Table {
  StringList keys;
  std::vector<Column> columns;
  std::string_view layout = "named databases";
  /// The entries that are neither a part of a sample nor known as metadata.
  std::vector<std::size_t> unused{};
  /// Fields that the keys offer beyond those of the layout, and that the user has not asked for.
  std::vector<std::string> more_fields{};
};

/// Groups the entries into samples: by `source.layout`, or else by the first layout that fits the content.
Table arrange(const Entries& entries, const Source& source);

/// Whether the key is one of known metadata, such as "length" or "__keys__".
bool is_metadata_key(std::string_view key);

/// Whether most of a few values, from the first to the last, are images.
bool holds_images(std::span<const Extent> values, const Source& source);

}  // namespace dlfeed::formats::lmdb
