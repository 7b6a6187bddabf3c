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
#include "loader/ragged.h"
#include "loader/sample_reader.h"
#include "transforms/program.h"

namespace dlfeed::detail {

inline constexpr std::string_view kIndexField = "_index";
inline constexpr std::string_view kValidField = "_valid";
inline constexpr std::string_view kLengthSuffix = "_length";
inline constexpr std::string_view kOffsetsSuffix = "_offsets";
inline constexpr std::string_view kSizeSuffix = "_size";

/// Keys for the random draws of the map, the collate function, the batch transforms and stand-ins. A field's key is
/// the checksum of its name, which equals one of these by a chance of 2^-62.
inline constexpr std::uint64_t kMapDrawKey = 0;
inline constexpr std::uint64_t kCollateDrawKey = 1;
inline constexpr std::uint64_t kBatchDrawKey = 2;
inline constexpr std::uint64_t kStandInDrawKey = 3;

/// Options of a loader that only the tuner and tests set.
struct InternalOptions {
  /// Whether reads bypass the page cache, so that they measure the storage.
  bool reads_cold = false;
  /// What `Stats` are measured with.
  const Clock* clock = &kRealClock;
};

inline Roles roles_in(const LoaderOptions& options) {
  return {options.boxes, options.keypoints, options.per_box, options.masks};
}

/// How a loader turns an index into a row. It never changes, and is shared by the workers.
struct PipelineConfig {
  /// Throws ArgumentError for a name that cannot be delivered.
  PipelineConfig(DatasetPtr from, const LoaderOptions& options, const InternalOptions& internal);

  /// Whether `fields` asks for `name`, or for its lengths or offsets.
  bool needs(std::string_view name) const;
  /// Whether an array that the map adds gets `<name>_length` in every batch. That cannot depend on the batch, so it
  /// does if it is in `pad_values`, or if the samples have something that varies, of which it may be made.
  bool expects_to_vary(std::string_view added, std::size_t rank) const;

  DatasetPtr dataset;
  Limits limits;
  Map map;
  Collate collate;
  /// The fields to deliver. Empty means all.
  std::vector<std::string> fields;
  OnError on_error;
  std::map<std::string, double, std::less<>> pad_values;
  Program program;
  SampleReader reader;
  Ragged ragged;
  /// Whether any field of the dataset is text or bytes, and whether any is an array whose first axis varies.
  bool has_strings = false;
  bool has_varying_arrays = false;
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
