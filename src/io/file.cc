#include "io/file.h"

#include "core/stopwatch.h"
#include "io/cached_file.h"
#include "io/read_scope.h"

namespace dlfeed::io {

File::File(const std::filesystem::path& path, std::shared_ptr<const Cache> cache)
    : cache_(std::move(cache)),
      posix_file_(std::make_shared<const PosixFile>(path)),
      cached_file_(cache_ ? CachedFile::open(cache_, *posix_file_) : nullptr),
      size_(posix_file_->version().size) {}

const std::string& File::path() const { return posix_file_->path(); }

std::int64_t File::time_written() const { return posix_file_->version().written; }

Bytes File::prefetched(Extent extent) const {
  const PrefetchedBytes* piece = ReadScope::find(identity(), extent.offset);
  if (piece == nullptr || !fits(extent.offset - piece->place, extent.size, piece->bytes.size())) return {};
  return piece->bytes.subspan(extent.offset - piece->place, extent.size);
}

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  if (const Bytes bytes = prefetched({offset, into.size()}); bytes.size() == into.size())
    return copy_bytes(bytes, into.data());
  TimedRead timed;
  timed.note_size(into.size());
  if (cached_file_) return cached_file_->read(offset, into);
  posix_file_->read(offset, into);
  ReadScope::note_read(posix_file_);
}

Bytes File::read(Extent extent, Scratch& scratch) const {
  if (const Bytes bytes = prefetched(extent); !bytes.empty()) return bytes;
  const std::span<std::byte> bytes = scratch.allocate(extent.size);
  read(extent.offset, bytes);
  return bytes;
}

std::string File::read_text(Extent extent) const {
  std::string text(extent.size, '\0');
  read(extent.offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void File::prefetch(Extent extent) const {
  if (extent.offset < size_ && extent.size != 0 && !(cached_file_ && cached_file_->probably_has(extent.offset)))
    posix_file_->prefetch(extent);
}

void File::disable_kernel_read_ahead() const { posix_file_->disable_kernel_read_ahead(); }

}  // namespace dlfeed::io
