#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/error.h"
#include "io/files.h"

namespace dlfeed::io {

/// A table of narrow rows, such as labels or offsets, which is read in large pieces and stays in memory. All tables of
/// the process keep up to 256 MB, or `room_for_tables`. Rows beyond that are read at each use: under shuffling,
/// replacing kept ones would gain nothing. It has no lock, and so stays usable in a forked child.
class ResidentRows {
 public:
  /// Whether the rows are so narrow that a read of its own for each would be most of the work.
  static bool is_worth_keeping(std::uint64_t rows, std::uint64_t row_bytes);

  /// With no rows, or rows that are not worth it, it keeps nothing.
  ResidentRows(std::uint64_t rows, std::size_t row_bytes);
  ~ResidentRows();
  ResidentRows(const ResidentRows&) = delete;
  ResidentRows& operator=(const ResidentRows&) = delete;

  /// Reads the row, and those after it that `into` has room for, which there may be only if the table `is_one_piece`.
  /// `load(first, count, into)` reads rows from the storage, with the context `io`.
  template <typename Load>
  void read(std::uint64_t row, std::span<std::byte> into, const Load& load, const IoContext& io) const {
    const std::byte* const piece = piece_with(row, load, io);
    if (piece == nullptr) return load(row, row_bytes_ == 0 ? 1 : into.size() / row_bytes_, into);
    const std::uint64_t first = row >> piece_shift_ << piece_shift_;
    copy_bytes({piece + (row - first) * row_bytes_, into.size()}, into.data());
  }

  /// Whether all rows are one piece, as those of an episode often are.
  bool is_one_piece() const { return pieces_.size() == 1; }

  /// Whether `read` will not need the storage, after this call.
  template <typename Load>
  bool keeps(std::uint64_t row, const Load& load, const IoContext& io) const {
    return piece_with(row, load, io) != nullptr;
  }

 private:
  /// Its size is `bytes_of_piece`.
  using Piece = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays)

  /// What stands in a slot for a piece with a corrupt row.
  static constexpr std::byte kCorrupt{};

  template <typename Load>
  const std::byte* piece_with(std::uint64_t row, const Load& load, const IoContext& io) const {
    const std::uint64_t number = row >> piece_shift_;
    if (number >= pieces_.size()) return nullptr;
    const std::byte* piece = pieces_[number].load(std::memory_order_acquire);
    if (piece == nullptr && has_room()) piece = keep(number, load_piece(number, load), io);
    return piece == &kCorrupt ? nullptr : piece;
  }

  /// Loads a piece. Null if a row in it is corrupt, which must not make the valid rows beside it fail.
  template <typename Load>
  Piece load_piece(std::uint64_t number, const Load& load) const try {
    const std::size_t bytes = bytes_of_piece(number);
    Piece piece(new std::byte[bytes]());
    load(number << piece_shift_, bytes / row_bytes_, std::span(piece.get(), bytes));
    return piece;
  } catch (const SampleError&) {
    return nullptr;
  }

  std::size_t bytes_of_piece(std::uint64_t number) const {
    return std::min(rows_ - (number << piece_shift_), std::uint64_t{1} << piece_shift_) * row_bytes_;
  }
  static bool has_room();
  const std::byte* keep(std::uint64_t number, Piece piece, const IoContext& io) const;

  std::uint64_t rows_;
  std::size_t row_bytes_;
  unsigned piece_shift_;
  /// The pieces in memory. Each slot is set once, and owns its piece. It points straight at the bytes, because
  /// a shuffled read misses the CPU's cache at every step on the way.
  mutable std::vector<std::atomic<const std::byte*>> pieces_;
};

}  // namespace dlfeed::io
