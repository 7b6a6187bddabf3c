#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/loader.h"
#include "loader/batch_steps.h"
#include "transforms/program.h"

namespace dlfeed::detail {

inline constexpr std::string_view kIndexField = "_index";
inline constexpr std::string_view kValidField = "_valid";
inline constexpr std::string_view kLengthSuffix = "_length";

/// Beside those of the fields. No field's name has one of these as its checksum but by a chance of 2^-62.
inline constexpr std::uint64_t kMapDrawKey = 0;
inline constexpr std::uint64_t kCollateDrawKey = 1;
inline constexpr std::uint64_t kBatchDrawKey = 2;

/// How a loader makes a sample. It never changes, and workers share in owning it.
struct Recipe {
  /// Throws ArgumentError for a name that cannot be delivered.
  Recipe(DatasetPtr from, const LoaderOptions& options, bool is_cold);

  /// Whether `fields` asks for `name`, or for its lengths.
  bool needs(std::string_view name) const;

  DatasetPtr dataset;
  Limits limits;
  Map map;
  Collate collate;
  /// As the user asked; empty means all.
  std::vector<std::string> fields;
  OnError on_error;
  Program program;
  std::optional<BatchSteps> batch_steps;
  /// No user's code runs, so work that is thrown away has no effect.
  bool is_native = false;
  /// Its threads read past the page cache, for measuring.
  bool reads_cold;
};

}  // namespace dlfeed::detail
