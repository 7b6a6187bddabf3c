#include "io/buffering.h"

#include <algorithm>

#include "core/per_process.h"
#include "core/threads.h"
#include "io/forwarding_file_system.h"
#include "io/segment_cache.h"

namespace dlfeed::io {
namespace {

constexpr std::uint64_t kSmallestSegment = std::uint64_t{32} << 10;
constexpr std::uint64_t kLargestSegment = std::uint64_t{2} << 20;
constexpr std::uint64_t kSegmentsAhead = 3;

/// Notices reads that go forward through a file. They may skip, as from one header of a tar to the next, and may be a
/// little out of order, as those of several threads are. Racing threads can only make its guess worse.
class ForwardRun {
 public:
  /// Returns how far the run has come, or 0 if there is none.
  std::uint64_t note(Extent read) {
    constexpr std::uint64_t kWidestStep = std::uint64_t{1} << 20;
    constexpr std::uint64_t kFewestReads = 4;
    const std::uint64_t end = end_;
    const bool goes_on = read.offset >= start_ && read.offset + kWidestStep >= end && read.offset <= end + kWidestStep;
    if (!goes_on) {
      start_ = read.offset;
      reads_ = 0;
    }
    end_ = goes_on ? std::max(end, read.end()) : read.end();
    return ++reads_ >= kFewestReads ? read.offset - std::min<std::uint64_t>(start_, read.offset) : 0;
  }

 private:
  std::atomic<std::uint64_t> start_ = 0;
  std::atomic<std::uint64_t> end_ = 0;
  std::atomic<std::uint64_t> reads_ = 0;
};

class BufferedFile final : public RandomAccessFile {
 public:
  BufferedFile(FilePtr source, const StorageTraits& traits)
      : RandomAccessFile(source->path(), source->info(), traits), source_(std::move(source)) {}
  ~BufferedFile() override { segments().remove(*source_, {0, size()}); }
  BufferedFile(const BufferedFile&) = delete;
  BufferedFile& operator=(const BufferedFile&) = delete;

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    if (io.is_planned || io.is_cold || (into.size() > kLargestSegment && !segments().find(*source_, offset))) {
      source_->read_at(offset, into, io);
      return source_->check_unchanged(io);
    }
    const Extent asked = {offset, into.size()};
    const std::uint64_t run = run_.note(asked);
    while (!into.empty()) {
      const std::uint64_t wanted = std::max(into.size(), std::clamp(run, kSmallestSegment, kLargestSegment));
      const SegmentPtr segment = segments().find_or_add(*source_, within_file({offset, wanted})).first;
      if (run >= kLargestSegment) read_ahead_of(*segment, run);
      if (segment->is_deferred()) fetch_deferred_from(segment->extent().offset);
      const Bytes rest = segment->bytes(io).subspan(offset - segment->extent().offset);
      const std::size_t count = std::min(rest.size(), into.size());
      copy_bytes(rest.first(count), into.data());
      into = into.subspan(count);
      offset += count;
    }
    // What one read has used up is not likely to be wanted again.
    if (asked.size >= kSmallestSegment) segments().retire(*source_, asked);
  }

  // Hints that follow each other, as for the leaves of a tree, get ever larger segments.
  void prefetch(Extent extent) const override {
    if (extent.offset >= size() || extent.size > SegmentCache::kMostBytes / 4) return;
    const SegmentPtr before = segments().find(*source_, extent.offset - std::min<std::uint64_t>(extent.offset, 1));
    const std::uint64_t grown = before && extent.size < kSmallestSegment ? 2 * before->extent().size : 0;
    start_segment({extent.offset, std::max(extent.size, std::clamp(grown, kSmallestSegment, kLargestSegment / 4))});
  }

  PendingReadPtr start_read(std::uint64_t offset, std::span<std::byte> into,
                            const ReadCallback& on_ready) const override {
    return source_->start_read(offset, into, on_ready);
  }

 private:
  static SegmentCache& segments() { return process_wide<SegmentCache>(); }

  Extent within_file(Extent extent) const { return {extent.offset, std::min(extent.size, size() - extent.offset)}; }

  /// Returns where the segment that holds the extent's start ends.
  std::uint64_t start_segment(Extent extent) const {
    const auto [segment, is_new] = segments().find_or_add(*source_, within_file(extent));
    if (is_new) segment->start();
    return segment->extent().end();
  }

  void read_ahead_of(const Segment& segment, std::uint64_t run) const {
    const std::uint64_t count = std::min(run / kLargestSegment, kSegmentsAhead);
    std::uint64_t next = segment.extent().end();
    for (std::uint64_t ahead = 0; ahead < count && next < size(); ++ahead)
      next = start_segment({next, kLargestSegment});
    const std::uint64_t position = segment.extent().offset;
    const std::uint64_t behind = std::min(position, run);
    if (behind > kLargestSegment) segments().remove(*source_, {position - behind, behind - kLargestSegment});
  }

  /// For a store whose reads each take a thread: hints are followed together, once the first of them is needed.
  void fetch_deferred_from(std::uint64_t offset) const {
    const std::vector<SegmentPtr> deferred = segments().deferred(*source_, offset, traits().most_in_flight);
    const auto fetch_one = [&](std::size_t number) {
      try {
        deferred[number]->bytes({.may_retry = false});
      } catch (const IoError&) {
        // The read that needs it will report it.
      }
    };
    for_each_waiting(deferred.size(), deferred.size(), fetch_one, [] {});
  }

  FilePtr source_;
  mutable ForwardRun run_;
};

class BufferingFileSystem final : public ForwardingFileSystem {
 public:
  using ForwardingFileSystem::ForwardingFileSystem;

  FilePtr open(const std::string& path) const override {
    return std::make_shared<BufferedFile>(source_->open(path), traits());
  }
};

}  // namespace

FileSystemPtr with_buffering(const FileSystemPtr& source) { return std::make_shared<BufferingFileSystem>(source); }

}  // namespace dlfeed::io
