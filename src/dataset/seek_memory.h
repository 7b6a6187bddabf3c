#pragma once

#include <atomic>
#include <memory>

#include "core/seek_aids.h"
#include "dlfeed/dataset.h"
#include "io/cache.h"

namespace dlfeed {

/// Remembers what scans find out about JPEGs. It is a hash table that fills up and then stays as it is: with shuffled
/// epochs, no eviction would hit more often. It has no lock, so a forked child can go on with it.
class SeekTable final : public detail::SeekMemory {
 public:
  /// It takes up to `most_bytes` of memory, and also keeps all indices in `cache`, which may be null.
  SeekTable(std::uint64_t expected, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache);
  ~SeekTable();
  SeekTable(const SeekTable&) = delete;
  SeekTable& operator=(const SeekTable&) = delete;

  /// Whether the schema has images, or bytes, which Decode takes for images.
  static bool is_of_use(const Schema& schema);
  /// Offers the table to the decoder of each wanted value that may be a JPEG, unless the value has one already.
  void attach_to(std::span<Value> values, std::span<const std::size_t> wanted, Scratch& scratch) const;

  Bytes recall(std::uint64_t file_checksum, Scratch& scratch) const override;
  void remember(std::uint64_t file_checksum, Bytes index) const override;

 private:
  struct Entry;

  std::atomic_ref<const Entry*> bucket_of(std::uint64_t key) const {
    return std::atomic_ref(buckets_[key % bucket_count_]);
  }
  void add(std::uint64_t key, Bytes index) const;

  std::size_t bucket_count_;
  const Entry** buckets_;
  std::uint64_t most_bytes_;
  std::shared_ptr<const io::Cache> cache_;
  /// The bytes that have been asked for, including those of entries that did not fit.
  mutable std::atomic<std::uint64_t> used_ = 0;
};

/// The same dataset with a SeekTable of its own, which all its loaders share.
DatasetPtr with_seek_memory(DatasetPtr dataset, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache);

}  // namespace dlfeed
