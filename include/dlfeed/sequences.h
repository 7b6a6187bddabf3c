#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/dataset.h"

#pragma GCC visibility push(default)

/// Datasets whose samples are made of several samples of another. They throw ArgumentError for arguments that cannot
/// work.
namespace dlfeed {

/// What becomes of a window that reaches beyond its sequence.
enum class Edge : std::uint8_t {
  kDrop,
  kRepeat,  ///< The first or last row stands in for those that are missing, and `<name>_valid` is false for them.
};

struct WindowOptions {
  /// Windows start at its multiples, counted from the start of each sequence. By default the length.
  std::optional<std::uint64_t> stride{};
  /// A field whose value is the same throughout a sequence, such as the episode's number.
  std::string within{};
  /// The rows of a field, counted from the window's start, in place of the first `length`.
  std::map<std::string, std::vector<std::int64_t>> offsets{};
  Edge edge = Edge::kDrop;
  /// Called now and then while `within` is read. Throw from it to stop, as on Ctrl-C.
  std::function<void()> while_working{};
};

/// Consecutive samples as one, with a new first axis. A window never crosses a shard, an HDF5 or Zarr `*` group, or a
/// change in `within`. Text becomes a list of text, and images an array of frames.
DatasetPtr windows(DatasetPtr dataset, std::uint64_t length, const WindowOptions& options = {});

struct PackOptions {
  /// A token that is put after each document.
  std::optional<std::int64_t> separator{};
  /// False keeps documents whole, by best fit, and cuts only those that are longer than a row.
  bool split = true;
  /// Shuffles the documents first.
  std::optional<std::uint64_t> seed{};
  /// What the rest of a row is filled with.
  std::int64_t pad_value = 0;
  /// Called now and then while the lengths are read. Throw from it to stop, as on Ctrl-C.
  std::function<void()> while_working{};
};

/// The documents of one field, packed into rows of `length`. `<field>_segments` numbers the pieces of a row from 1, and
/// is 0 for padding. `<field>_positions` counts from 0 within each piece. The dataset's other fields are not read.
DatasetPtr pack(DatasetPtr dataset, std::string_view field, std::uint64_t length, const PackOptions& options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
