#pragma once

#include <algorithm>
#include <exception>
#include <map>
#include <string>

#include "core/fail.h"
#include "image/decode.h"

namespace dlfeed::detail {

/// So many bad samples in a row mean that something else is wrong, and skipping them would hide it.
inline constexpr std::uint64_t kMostBadInARow = 100;
/// Rejecting is deliberate, so it ends only where next to no sample passes.
inline constexpr std::uint64_t kMostRejectedInARow = 10'000;

/// The error for `count` bad samples in a row. `example` is the message of one.
inline std::exception_ptr too_many_bad(std::uint64_t count, const std::string& example) {
  return std::make_exception_ptr(SampleError(
      fmt::format("{} samples in a row are bad, which is too many to skip. One of them:\n{}", count, example)));
}

/// The counts, warnings and error of some rows of a batch. They reach the trainer with that batch, and are dropped if
/// it is cancelled.
struct BatchStatus {
  /// Keeps the error of the lowest row, so that timing does not choose among them. Returns the other one, or null.
  std::exception_ptr fail_at(std::size_t row, std::exception_ptr cause) {
    if (!cause || (error && error_row <= row)) return cause;
    error_row = row;
    return std::exchange(error, std::move(cause));
  }

  /// Merges `other` into this. Of two errors, the one that is not kept is left in `other`.
  void add(BatchStatus& other) {
    bytes_read += other.bytes_read;
    decoding += other.decoding;
    skipped.merge(other.skipped);
    rows_replaced += other.rows_replaced;
    for (const auto& [message, row] : other.warnings) {
      std::size_t& first_row = warnings.try_emplace(message, row).first->second;
      first_row = std::min(first_row, row);
    }
    other.error = fail_at(other.error_row, std::move(other.error));
  }

  std::uint64_t bytes_read = 0;
  image::DecodeStats decoding;
  /// The scratch memory of the worker that made the rows. `add` does not sum it.
  std::size_t scratch_bytes = 0;
  /// Each warning of the steps, and the first row that gave it.
  std::map<std::string, std::size_t> warnings;
  /// The error message of each row whose bad sample was replaced.
  std::map<std::size_t, std::string> skipped;
  /// Those rows, and the ones whose sample was rejected.
  std::uint64_t rows_replaced = 0;
  std::exception_ptr error;
  std::size_t error_row = 0;
};

}  // namespace dlfeed::detail
