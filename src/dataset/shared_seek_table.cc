#include "dataset/shared_seek_table.h"

#include <algorithm>

namespace dlfeed {
namespace {

/// The index follows it.
struct SharedEntry {
  std::uint64_t key;
  std::uint32_t next;
  std::uint32_t index_bytes;
};

}  // namespace

std::atomic_ref<std::uint64_t> SharedSeekTable::bytes_requested() const {
  return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(memory_.data()));
}

std::atomic_ref<std::uint32_t> SharedSeekTable::bucket_of(std::uint64_t key) const {
  return std::atomic_ref(reinterpret_cast<std::uint32_t*>(&memory_[sizeof(std::uint64_t)])[key % bucket_count()]);
}

std::uint64_t SharedSeekTable::bytes_used() const {
  return std::min<std::uint64_t>(bytes_requested().load(), memory_.size() - first_entry());
}

Bytes SharedSeekTable::recall(std::uint64_t file_checksum, Scratch& /*scratch*/) const {
  for (std::uint32_t offset = bucket_of(file_checksum).load(); offset != 0;) {
    const auto entry = load<SharedEntry>(memory_, offset);
    if (entry.key == file_checksum) return memory_.subspan(offset + sizeof(SharedEntry), entry.index_bytes);
    offset = entry.next;
  }
  return {};
}

void SharedSeekTable::remember(std::uint64_t file_checksum, Bytes index) const {
  const std::uint64_t bytes = sizeof(SharedEntry) + round_up(index.size(), sizeof(std::uint64_t));
  const std::uint64_t offset = first_entry() + bytes_requested().fetch_add(bytes);
  if (!fits(offset, bytes, memory_.size())) return;
  copy_bytes(index, memory_.data() + offset + sizeof(SharedEntry));
  // Others see the entry only once it is whole.
  const std::atomic_ref<std::uint32_t> bucket = bucket_of(file_checksum);
  std::uint32_t next = bucket.load();
  do {
    store(memory_, offset, SharedEntry{file_checksum, next, static_cast<std::uint32_t>(index.size())});
  } while (!bucket.compare_exchange_weak(next, static_cast<std::uint32_t>(offset)));
}

}  // namespace dlfeed
