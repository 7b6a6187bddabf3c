#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/limits.h"
#include "tables/decimal.h"

namespace dlfeed::tables {

/// How the arrays of one of Arrow's types are stored. Each starts with a bitmap of the entries that are not null.
struct ArrowLayout {
  enum class Storage : std::uint8_t {
    kUnknown,
    kStruct,
    kList,       ///< Offsets into the child.
    kFixedList,  ///< `width` entries of the child for each.
    kBits,
    kNumbers,
    kDecimals,
    kStrings,  ///< Offsets, and bytes.
    kFixedStrings,
    kStringViews,  ///< 16 bytes for each, which hold a short string or point into one of the later buffers.
  };

  /// From a format string of Arrow's C data interface, such as "f" or "+w:3".
  explicit ArrowLayout(std::string_view format);

  Storage storage = Storage::kUnknown;
  /// The bytes of an offset, a number or a fixed string, or the length of a fixed list.
  std::size_t width = 0;
  DType dtype = DType::kUInt8;
  Decimal decimal{};
  bool is_text = false;
};

/// A field of an Arrow schema. A whole schema is a struct with no name.
struct ArrowField {
  std::string name{};
  /// As Arrow's C data interface writes types.
  std::string format = "+s";
  std::map<std::string, std::string, std::less<>> metadata{};
  std::vector<ArrowField> children{};
  /// Set where the values are indices into a dictionary. `format` is then theirs, and the one child is the dictionary.
  std::optional<std::int64_t> dictionary_id{};

  /// Empty if the metadata lacks the key.
  std::string_view metadata_at(std::string_view key) const;
  /// It and all fields inside it.
  std::size_t count_nodes() const;
};

/// Guards the reading of a schema, whose fields come depth first.
class SchemaLimits {
 public:
  explicit SchemaLimits(const Limits& limits) : limits_(limits) {}

  /// Throws SampleError if this field, `depth` levels down, is one too many or too deep.
  void count_field(std::size_t depth, bool is_leaf);

 private:
  const Limits& limits_;
  std::uint64_t leaves_ = 0;
};

}  // namespace dlfeed::tables
