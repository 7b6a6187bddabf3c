#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/dataset.h"
#include "dlfeed/on_error.h"
#include "dlfeed/progress.h"
#include "dlfeed/verify.h"
#include "dlfeed/writer.h"

#pragma GCC visibility push(default)

namespace dlfeed {

struct Shard {
  /// Counted from 0.
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

struct ConvertOptions {
  /// Threads; by default one for each CPU. The output does not depend on it.
  std::optional<std::size_t> jobs{};
  bool overwrite = false;
  /// `kSkip` leaves bad samples out, and lists them in the summary.
  OnError on_error = OnError::kRaise;
  /// Shrinks images whose longer side exceeds this, with their boxes, keypoints and masks. Others keep their bytes.
  std::optional<int> max_side{};
  /// Stores all photos as JPEG of this quality, from 1 to 100. Without it, only shrunken ones are, at 90.
  std::optional<int> quality{};
  /// Stores decoded pixels, so that training does not decode.
  bool raw = false;
  Compression compress = Compression::kNone;
  /// Stores the samples in the random order of this seed.
  std::optional<std::uint64_t> shuffle{};
  /// Called after each sample, on any one thread at a time. Throw from it to stop.
  std::function<void(const Progress&)> progress{};
  /// Converts only this part of the samples, into a dataset of its own inside `destination`. Once all parts are there,
  /// `destination` opens as one dataset, in the order of an unsharded run.
  std::optional<Shard> shard{};
  /// Stores a seek index beside each JPEG: up to 3% more bytes, for the fastest decoding.
  bool seek_index = true;
  /// Stores each image in the form that loads fastest with the same pixels: JPEGs as plain baseline files, and others
  /// as tiles unless they would grow too much. Loader states take the result for the dataset without this option.
  bool repack = false;
};

struct ConvertSummary {
  /// The destination, or the shard inside it.
  std::filesystem::path path{};
  std::uint64_t samples = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_written = 0;
  /// Images that were not stored with their original bytes.
  std::uint64_t recoded = 0;
  /// The bad samples that were left out, with their indices in the source.
  std::vector<Problem> skipped{};
};

/// Copies `source` with its keys, classes and roles, and checks that each image decodes. `destination` appears whole or
/// not at all. No option stores a palette or grey PNG, which may be a mask, lossily.
ConvertSummary convert(const Dataset& source, const std::filesystem::path& destination,
                       const ConvertOptions& options = {});

struct Split {
  std::string name;
  /// The shares of all splits add up to 1.
  double share;
};

/// Converts a random part of `source` for each split, which has its share of every class. A split's name takes the
/// place of `{split}` in `destination`, or else comes before its extension: `data-train.lmdb`. None appears before all
/// are written.
std::vector<ConvertSummary> convert_splits(const DatasetPtr& source, const std::filesystem::path& destination,
                                           const std::vector<Split>& splits, std::uint64_t seed,
                                           const ConvertOptions& options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
