#pragma once

#include <atomic>
#include <span>

#include "core/seek_aids.h"

namespace dlfeed {

/// Seek indices in memory that several processes map, each at an address of its own. Like `SeekTable`, it fills up and
/// then stays as it is. It has no lock, so a process may die at any point.
class SharedSeekTable final : public detail::SeekMemory {
 public:
  /// `memory` starts as zeros, is aligned to 8 bytes, has from 1 KiB to 4 GiB, and outlives the table.
  explicit SharedSeekTable(std::span<std::byte> memory) : memory_(memory) {}

  Bytes recall(std::uint64_t file_checksum, Scratch& scratch) const override;
  void remember(std::uint64_t file_checksum, Bytes index) const override;

  /// The bytes that the entries take.
  std::uint64_t bytes_used() const;

 private:
  /// The memory has a count of the bytes that entries have asked for, then the buckets, and then the entries. A bucket
  /// holds the offset of its latest entry, or 0.
  std::size_t bucket_count() const { return memory_.size() / 1024; }
  std::size_t first_entry() const {
    return round_up(sizeof(std::uint64_t) + bucket_count() * sizeof(std::uint32_t), sizeof(std::uint64_t));
  }
  std::atomic_ref<std::uint64_t> bytes_requested() const;
  std::atomic_ref<std::uint32_t> bucket_of(std::uint64_t key) const;

  std::span<std::byte> memory_;
};

}  // namespace dlfeed
