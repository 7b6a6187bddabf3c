#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.h"
#include "dataset/seek_memory.h"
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

/// Options of a loader that only the tuner and tests set.
struct InternalOptions {
  /// Whether reads bypass the page cache, so that they measure the storage.
  bool reads_cold = false;
  /// What `Stats` are measured with.
  const Clock* clock = &kRealClock;
};

/// How a loader turns an index into a row. It never changes, and is shared by the workers.
struct PipelineConfig {
  /// Throws ArgumentError for a name that cannot be delivered.
  PipelineConfig(DatasetPtr from, const LoaderOptions& options, const InternalOptions& internal);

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
  /// Whether the dataset and all steps are repeatable, so that work which is thrown away has no effect.
  bool is_repeatable;
  /// Remembers where the rows of JPEGs start, for a dataset that does not do so itself. It may be null.
  std::unique_ptr<const SeekTable> seek_table;
  bool is_remote;
  bool reads_cold;
  const Clock& clock;
};

}  // namespace dlfeed::detail
