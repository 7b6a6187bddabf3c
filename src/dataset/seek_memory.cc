#include "dataset/seek_memory.h"

#include <algorithm>
#include <vector>

#include "core/fail.h"
#include "core/pages.h"
#include "dataset/view.h"

namespace dlfeed {
namespace {

bool may_be_jpeg(Kind kind) { return kind == Kind::kImage || kind == Kind::kBytes; }

std::string name_in_cache(std::uint64_t file_checksum) { return fmt::format("row starts {:016x}", file_checksum); }

class RememberingDataset final : public ViewOfOne {
 public:
  RememberingDataset(DatasetPtr whole, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache)
      : ViewOfOne(std::move(whole)), table_(whole_->size(), most_bytes, std::move(cache)) {}

  void read(ReadContext& context) const override {
    whole_->read(context);
    table_.attach_to(context.values, context.wanted, context.scratch);
  }

 private:
  SeekTable table_;
};

}  // namespace

struct SeekTable::Entry {
  std::uint64_t key;
  std::vector<std::byte> index;
  const Entry* next;
};

SeekTable::SeekTable(std::uint64_t expected, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache)
    : bucket_count_(std::clamp<std::uint64_t>(std::min(expected, most_bytes / 256), 1, std::uint64_t{1} << 26)),
      // Fresh pages are zeros, and cost nothing until they are touched.
      buckets_(reinterpret_cast<const Entry**>(map_pages(bucket_count_ * sizeof(void*)))),
      most_bytes_(most_bytes),
      cache_(std::move(cache)) {}

SeekTable::~SeekTable() {
  for (std::size_t i = 0; used_ != 0 && i < bucket_count_; ++i) {
    while (buckets_[i] != nullptr) delete std::exchange(buckets_[i], buckets_[i]->next);
  }
  unmap_pages(reinterpret_cast<std::byte*>(buckets_), bucket_count_ * sizeof(void*));
}

bool SeekTable::is_of_use(const Schema& schema) {
  return std::ranges::any_of(schema.fields, may_be_jpeg, &Field::kind);
}

void SeekTable::attach_to(std::span<Value> values, std::span<const std::size_t> wanted, Scratch& scratch) const {
  for (const std::size_t field : wanted) {
    detail::SeekAids aids = detail::SeekAids::of(values[field]);
    if (!may_be_jpeg(values[field].kind()) || aids.memory != nullptr) continue;
    aids.memory = this;
    aids.attach_to(values[field], scratch);
  }
}

Bytes SeekTable::recall(std::uint64_t file_checksum, Scratch& scratch) const {
  constexpr std::uint64_t kLargestIndex = std::uint64_t{1} << 20;
  for (const Entry* entry = bucket_of(file_checksum).load(); entry != nullptr; entry = entry->next) {
    if (entry->key == file_checksum) return entry->index;
  }
  if (!cache_) return {};
  const auto cached = cache_->get(name_in_cache(file_checksum), 0, kLargestIndex,
                                  [&](std::size_t bytes) { return scratch.allocate(bytes); });
  if (cached) add(file_checksum, *cached);
  return cached.value_or(Bytes());
}

void SeekTable::remember(std::uint64_t file_checksum, Bytes index) const {
  add(file_checksum, index);
  if (cache_) cache_->put(name_in_cache(file_checksum), 0, index);
}

void SeekTable::add(std::uint64_t key, Bytes index) const {
  // The entry also takes a bucket, and what malloc keeps beside each of its two allocations.
  const std::uint64_t bytes = index.size() + sizeof(Entry) + sizeof(void*) + 32;
  if (used_.fetch_add(bytes) + bytes > most_bytes_) return;
  auto* const entry = new Entry{key, {index.begin(), index.end()}, nullptr};
  while (!bucket_of(key).compare_exchange_weak(entry->next, entry)) continue;
}

DatasetPtr with_seek_memory(DatasetPtr dataset, std::uint64_t most_bytes, std::shared_ptr<const io::Cache> cache) {
  if (!SeekTable::is_of_use(dataset->schema())) return dataset;
  return std::make_shared<RememberingDataset>(std::move(dataset), most_bytes, std::move(cache));
}

}  // namespace dlfeed
