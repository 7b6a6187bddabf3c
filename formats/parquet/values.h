#pragma once

#include <functional>

#include "formats/parquet/leaves.h"
#include "tables/cells.h"

namespace dlfeed::formats::parquet {

/// A page's values that are not null, decoded: numbers of the field's dtype, or strings.
struct Values {
  /// The memory that they take.
  std::size_t size() const { return (bytes ? bytes->size() : 0) + strings.size() * sizeof(Extent); }

  /// Null for strings that are left in the file.
  tables::SharedBytes bytes{};
  std::size_t count = 0;
  /// Where the numbers start in `bytes`. They lie end to end.
  std::size_t start = 0;
  /// Where each string is: in `bytes`, or in the file.
  std::vector<Extent> strings{};
  /// Set if the file holds `bytes` as they are: where they start in it.
  std::optional<std::uint64_t> file_offset{};
};

/// Gives the chunk's dictionary.
using GetDictionary = std::function<std::shared_ptr<const Values>()>;

/// Decodes `encoded.count` values from `encoded.start` on. Throws SampleError for corruption, or an unknown encoding.
Values decode_values(const Leaf& leaf, Encoding encoding, Values encoded, const GetDictionary& dictionary,
                     const Limits& limits);

}  // namespace dlfeed::formats::parquet
