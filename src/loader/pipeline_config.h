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

/// Keys for the random draws of the map, the collate function and the batch transforms. A field's key is the checksum
/// of its name, which equals one of these by a chance of 2^-62.
inline constexpr std::uint64_t kMapDrawKey = 0;
inline constexpr std::uint64_t kCollateDrawKey = 1;
inline constexpr std::uint64_t kBatchDrawKey = 2;

/// How a loader turns an index into a row. It never changes, and is shared by the workers.
struct PipelineConfig {
  /// Throws ArgumentError for a name that cannot be delivered.
  PipelineConfig(DatasetPtr from, const LoaderOptions& options, bool is_cold);

  /// Whether `fields` asks for `name`, or for its lengths.
  bool needs(std::string_view name) const;

  DatasetPtr dataset;
  Limits limits;
  Map map;
  Collate collate;
  /// The fields to deliver. Empty means all.
  std::vector<std::string> fields;
  OnError on_error;
  Program program;
  std::optional<BatchSteps> batch_steps;
  /// No user's code runs, so work that is thrown away has no effect.
  bool is_native = false;
  /// Whether reads bypass the page cache, which the tuner uses to measure the storage.
  bool reads_cold;
};

}  // namespace dlfeed::detail
