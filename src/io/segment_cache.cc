#include "io/segment_cache.h"

#include <algorithm>
#include <utility>

namespace dlfeed::io {

std::span<std::byte> Segment::memory() {
  memory_.resize(extent_.size);
  return memory_;
}

void Segment::start() try {
  const std::lock_guard lock(mutex_);
  if (!is_filled_) pending_ = file_.start_read(extent_.offset, memory(), [] {});
  is_deferred_ = !is_filled_ && !pending_;
} catch (const Error&) {
  // The read will report it.
}

Bytes Segment::bytes(const IoContext& io) {
  const std::lock_guard lock(mutex_);
  is_deferred_ = false;
  try {
    if (pending_) is_filled_ = !std::exchange(pending_, nullptr)->finish(io).bytes.empty();
  } catch (const IoError&) {
    // It is read again, with the caller's retries.
  }
  if (!is_filled_) {
    file_.read_at(extent_.offset, memory(), io);
    file_.check_unchanged(io);
    is_filled_ = true;
  }
  return memory_;
}

SegmentPtr SegmentCache::find_locked(const Key& key) const {
  const auto after = segments_.upper_bound(key);
  if (after == segments_.begin()) return nullptr;
  const auto& [start, kept] = *std::prev(after);
  return start.first == key.first && key.second < kept.segment->extent().end() ? kept.segment : nullptr;
}

SegmentPtr SegmentCache::find(const RandomAccessFile& file, std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  return find_locked({&file, offset});
}

std::pair<SegmentPtr, bool> SegmentCache::find_or_add(const RandomAccessFile& file, Extent extent) {
  const Key key = {&file, extent.offset};
  const std::lock_guard lock(mutex_);
  if (SegmentPtr found = find_locked(key)) return {std::move(found), false};
  if (const auto next = segments_.upper_bound(key); next != segments_.end() && next->first.first == &file)
    extent.size = std::min(extent.size, next->first.second - extent.offset);
  while (bytes_ != 0 && bytes_ + extent.size > kMostBytes) erase(segments_.find(by_age_.begin()->second));
  const auto segment = std::make_shared<Segment>(file, extent);
  segments_[key] = {segment, ++added_};
  by_age_[added_] = key;
  bytes_ += extent.size;
  return {segment, true};
}

std::vector<SegmentPtr> SegmentCache::deferred(const RandomAccessFile& file, std::uint64_t offset, std::size_t count) {
  std::vector<SegmentPtr> found;
  const std::lock_guard lock(mutex_);
  for (auto kept = segments_.lower_bound({&file, offset});
       kept != segments_.end() && kept->first.first == &file && found.size() < count; ++kept) {
    if (kept->second.segment->is_deferred()) found.push_back(kept->second.segment);
  }
  return found;
}

void SegmentCache::remove(const RandomAccessFile& file, Extent extent) {
  const std::lock_guard lock(mutex_);
  remove_locked(&file, extent);
}

void SegmentCache::retire(const RandomAccessFile& file, Extent extent) {
  constexpr std::size_t kMostRetired = 64;
  const std::lock_guard lock(mutex_);
  retired_.emplace_back(&file, extent);
  if (retired_.size() <= kMostRetired) return;
  remove_locked(retired_.front().first, retired_.front().second);
  retired_.pop_front();
}

void SegmentCache::remove_locked(const RandomAccessFile* file, Extent extent) {
  auto kept = segments_.lower_bound({file, extent.offset});
  while (kept != segments_.end() && kept->first.first == file && kept->second.segment->extent().end() <= extent.end())
    kept = erase(kept);
}

SegmentCache::Segments::iterator SegmentCache::erase(Segments::iterator kept) {
  bytes_ -= kept->second.segment->extent().size;
  by_age_.erase(kept->second.number);
  return segments_.erase(kept);
}

}  // namespace dlfeed::io
