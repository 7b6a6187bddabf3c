#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "formats/archive/archive.h"

namespace dlfeed::formats::archive {

inline constexpr std::size_t kNoMember = std::numeric_limits<std::size_t>::max();

struct Column {
  enum class Encoding : std::uint8_t {
    kFile,     ///< As `value_of_file` takes it.
    kDecimal,  ///< A whole number, as text.
    kLabels,   ///< No file: `members` holds the labels themselves.
  };

  Field field;
  Encoding encoding = Encoding::kFile;
  /// Each sample's member of the archive.
  std::vector<std::size_t> members{};
};

/// How an archive's files make samples.
struct Samples {
  StringList keys;
  std::vector<Column> columns;
  std::vector<std::string> classes;
};

/// Groups the files as class folders where most files are images that stand alone, and else as a WebDataset. A shard
/// that holds no files has no samples and no columns.
Samples find_samples(const Archive& archive, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::archive
