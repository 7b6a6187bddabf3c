#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/limits.h"
#include "dlfeed/progress.h"
#include "dlfeed/sample.h"

#pragma GCC visibility push(default)

namespace dlfeed {

enum class Compression : std::uint8_t { kNone, kZstd, kGzip };

struct WriterOptions {
  /// Replace a dataset that is already there. It stays whole until the new one is.
  bool overwrite = false;
  /// Applies to each value that it shrinks by a tenth or more, so photos stay as they are.
  Compression compress = Compression::kNone;
  /// The name of each label.
  std::vector<std::string> classes{};
  Limits limits{};
  /// Stores a seek index beside each JPEG: up to 3% more bytes, for the fastest decoding.
  bool seek_index = true;
  /// Start with the samples of the dataset that is there, if any. They are copied, which takes time and room, and that
  /// dataset stays as it is until `commit`. `classes` may add to its classes.
  bool append = false;
  /// Called for each sample that is copied. Throw from it to stop.
  std::function<void(const Progress&)> progress{};
  /// The dataset remembers them.
  Roles roles{};
};

/// Writes a dataset, which appears whole at `commit` or not at all. It serves one thread at a time.
class Writer {
 public:
  /// `path` ends in `.lmdb` or `.h5`.
  explicit Writer(const std::filesystem::path& path, const WriterOptions& options = {});
  /// Without a `commit`, discards what was written.
  ~Writer();
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;

  /// The first sample fixes the fields' names, kinds, dtypes and ranks. Integers fit a float field that holds them
  /// exactly. An empty float64 vector fits any field of arrays or of lists of text, and fixes nothing. A sample that is
  /// refused with ArgumentError or SampleError leaves the writer as it was. The key is by default the index.
  void write(const Sample& sample, std::optional<std::string_view> key = std::nullopt);

  void commit();

 private:
  struct State;
  State& open_state();

  std::unique_ptr<State> state_;
};

}  // namespace dlfeed

#pragma GCC visibility pop
