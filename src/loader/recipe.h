#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/loader.h"

namespace dlfeed::detail {

inline constexpr std::string_view kIndexField = "_index";
inline constexpr std::string_view kValidField = "_valid";
inline constexpr std::string_view kLengthSuffix = "_length";

/// Beside those of the fields. No field's name has either as its checksum but by a chance of 2^-63.
inline constexpr std::uint64_t kMapDrawKey = 0;
inline constexpr std::uint64_t kCollateDrawKey = 1;

/// How a loader makes a sample. It never changes, and workers share in owning it.
struct Recipe {
  /// A field of the dataset that is read.
  struct Input {
    std::string name;
    Steps steps;
    /// Keys its draws by name, so that they do not depend on which other fields are read.
    std::uint64_t draw_key;
    /// Whether an array made from it is expected to vary in length.
    bool varies;
    /// An array with no steps.
    bool is_plain_array = false;
  };

  /// Throws ArgumentError for a name that cannot be delivered.
  Recipe(DatasetPtr from, const LoaderOptions& options);

  /// Whether `fields` asks for `name`, or for its lengths.
  bool needs(std::string_view name) const;

  DatasetPtr dataset;
  Limits limits;
  std::vector<Input> inputs;
  /// Of the inputs, in the dataset's schema.
  std::vector<std::size_t> positions;
  Map map;
  Collate collate;
  /// As the user asked; empty means all.
  std::vector<std::string> fields;
  OnError on_error;
  /// No user's code runs, so work that is thrown away has no effect.
  bool is_native = false;
};

}  // namespace dlfeed::detail
