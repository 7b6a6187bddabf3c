#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dlfeed::formats::folder {

/// What a name such as `train-00002-of-00008.parquet` says.
struct ShardName {
  static std::optional<ShardName> of(std::string_view file_name);

  std::string_view prefix;
  std::uint64_t count;
};

/// The split that a table's path names, by the file's name or else by a folder's. Empty if it names none.
std::string split_of(std::string_view path);

/// "train", "validation" or "test" for a word that means one of them, and otherwise the word itself.
std::string usual_split_name(std::string_view word);

}  // namespace dlfeed::formats::folder
