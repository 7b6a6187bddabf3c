#include "dataset/seek_memory.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/fail.h"
#include "core/pages.h"
#include "core/seek_aids.h"
#include "dataset/view.h"
#include "io/read_scope.h"

namespace dlfeed {
namespace {

/// A hash table that fills up and then stays as it is: with shuffled epochs, no eviction would hit more often. It has
/// no lock, so a forked child can go on with it.
class IndexTable {
 public:
  IndexTable(std::uint64_t expected, std::uint64_t most_bytes)
      : bucket_count_(std::clamp<std::uint64_t>(std::min(expected, most_bytes / 256), 1, std::uint64_t{1} << 26)),
        // Fresh pages are zeros, and cost nothing until they are touched.
        buckets_(reinterpret_cast<const Entry**>(map_pages(bucket_count_ * sizeof(void*)))),
        most_bytes_(most_bytes) {}

  ~IndexTable() {
    for (std::size_t i = 0; used_ != 0 && i < bucket_count_; ++i) {
      while (buckets_[i] != nullptr) delete std::exchange(buckets_[i], buckets_[i]->next);
    }
    unmap_pages(reinterpret_cast<std::byte*>(buckets_), bucket_count_ * sizeof(void*));
  }
  IndexTable(const IndexTable&) = delete;
  IndexTable& operator=(const IndexTable&) = delete;

  Bytes find(std::uint64_t key) const {
    for (const Entry* entry = bucket_of(key).load(); entry != nullptr; entry = entry->next) {
      if (entry->key == key) return entry->index;
    }
    return {};
  }

  void add(std::uint64_t key, Bytes index) {
    // With its bucket, and what malloc keeps beside each of its two pieces.
    const std::uint64_t bytes = index.size() + sizeof(Entry) + sizeof(void*) + 32;
    if (used_.fetch_add(bytes) + bytes > most_bytes_) return;
    auto* const entry = new Entry{key, {index.begin(), index.end()}, nullptr};
    while (!bucket_of(key).compare_exchange_weak(entry->next, entry)) continue;
  }

 private:
  struct Entry {
    std::uint64_t key;
    std::vector<std::byte> index;
    const Entry* next;
  };

  std::atomic_ref<const Entry*> bucket_of(std::uint64_t key) const {
    return std::atomic_ref(buckets_[key % bucket_count_]);
  }

  std::size_t bucket_count_;
  const Entry** buckets_;
  std::uint64_t most_bytes_;
  /// It goes on counting what has found no room.
  std::atomic<std::uint64_t> used_ = 0;
};

class RememberingDataset final : public ViewOfOne, detail::SeekMemory {
 public:
  RememberingDataset(DatasetPtr whole, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache)
      : ViewOfOne(std::move(whole)), table_(whole_->size(), most_bytes), cache_(std::move(cache)) {}

  void read(ReadContext& context) const override {
    whole_->read(context);
    for (const std::size_t field : context.wanted) {
      Value& value = context.values[field];
      if (!may_be_jpeg(value.kind())) continue;
      detail::SeekAids aids = detail::SeekAids::of(value);
      aids.memory = this;
      aids.attach_to(value, context.scratch);
    }
  }

  /// Decode takes bytes for an image.
  static bool may_be_jpeg(Kind kind) { return kind == Kind::kImage || kind == Kind::kBytes; }

 private:
  static std::string name_in_cache(std::uint64_t file_checksum) {
    return fmt::format("row starts {:016x}", file_checksum);
  }

  Bytes recall(std::uint64_t file_checksum, Scratch& scratch) const override {
    if (const Bytes kept = table_.find(file_checksum); !kept.empty() || !cache_) return kept;
    constexpr std::uint64_t kLargestIndex = std::uint64_t{1} << 20;
    // The cache's counts are of the dataset's own bytes.
    const io::ReadScope uncounted;
    const auto cached = cache_->get(name_in_cache(file_checksum), 0, kLargestIndex,
                                    [&](std::size_t bytes) { return scratch.allocate(bytes); });
    if (cached) table_.add(file_checksum, *cached);
    return cached.value_or(Bytes());
  }

  void remember(std::uint64_t file_checksum, Bytes index) const override {
    table_.add(file_checksum, index);
    const io::ReadScope uncounted;
    if (cache_) cache_->put(name_in_cache(file_checksum), 0, index);
  }

  mutable IndexTable table_;
  std::shared_ptr<const io::Cache> cache_;
};

}  // namespace

DatasetPtr with_seek_memory(DatasetPtr dataset, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache) {
  if (std::ranges::none_of(dataset->schema().fields, RememberingDataset::may_be_jpeg, &Field::kind)) return dataset;
  return std::make_shared<RememberingDataset>(std::move(dataset), most_bytes, std::move(cache));
}

}  // namespace dlfeed
