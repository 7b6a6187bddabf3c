#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "dlfeed/sequences.h"

namespace dlfeed {

/// Where the windows of a dataset start. It takes memory for each sequence, and none for a window.
class WindowGrid {
 public:
  /// A window's start and the ends of its sequence, as indices of the dataset.
  struct Window {
    /// The index of a row, or of the nearest one that the sequence has.
    std::uint64_t row(std::int64_t offset) const {
      return static_cast<std::uint64_t>(std::clamp(start + offset, begin, end - 1));
    }
    bool has(std::int64_t offset) const { return start + offset >= begin && start + offset < end; }

    std::int64_t start;
    std::int64_t begin;
    std::int64_t end;
  };

  /// A window is kept if its sequence has `before` rows before its start, and `after` rows after it.
  WindowGrid(const std::vector<std::uint64_t>& sequence_ends, std::uint64_t stride, std::uint64_t before,
             std::uint64_t after);

  std::uint64_t size() const { return window_ends_.empty() ? 0 : window_ends_.back(); }
  Window operator[](std::uint64_t index) const;
  std::uint64_t fingerprint() const;

  /// The sequences that have samples, those of them that have no window, and the length of the longest.
  std::uint64_t sequences() const { return sequences_.size() + too_short_; }
  std::uint64_t too_short() const { return too_short_; }
  std::uint64_t longest() const { return longest_; }

 private:
  struct Sequence {
    std::uint64_t begin;
    std::uint64_t end;
  };

  std::uint64_t stride_;
  /// Counted from the start of a sequence.
  std::uint64_t first_start_;
  std::vector<Sequence> sequences_;
  /// For each of them, the index after its last window.
  std::vector<std::uint64_t> window_ends_;
  std::uint64_t too_short_ = 0;
  std::uint64_t longest_ = 0;
};

/// The dataset's own, and one at each change of the field `options.within`.
std::vector<std::uint64_t> ends_of_sequences(const Dataset& dataset, const WindowOptions& options);

}  // namespace dlfeed
