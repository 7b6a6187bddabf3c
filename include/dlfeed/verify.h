#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/dataset.h"
#include "dlfeed/progress.h"

#pragma GCC visibility push(default)

namespace dlfeed {

struct Problem {
  /// The sample's index. For a file that may have lost samples, such as a truncated tar, it is the dataset's size.
  std::uint64_t index = 0;
  /// The sample's key, or empty if that cannot be read.
  std::string key{};
  /// What is wrong. It names the file and the sample too.
  std::string message{};
};

struct VerifyOptions {
  /// Threads; by default one for each CPU. Slow storage wants more.
  std::optional<std::size_t> jobs{};
  /// Called after each sample, on any one thread at a time. Throw from it to stop.
  std::function<void(const Progress&)> progress{};
};

/// Reads every sample and decodes all of each image. Returns, in order, the samples that cannot be read, have a wrong
/// checksum or a bad image, hold a box that is empty, reversed or outside its image, or hold infinity, or NaN outside a
/// table or a manifest; and then the files that may have lost samples. It throws IoError where the storage goes on
/// failing.
std::vector<Problem> verify(const Dataset& dataset, const VerifyOptions& options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
