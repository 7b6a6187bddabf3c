#include "io/file.h"

#include "core/stopwatch.h"
#include "io/mirror.h"
#include "io/read_scope.h"

namespace dlfeed::io {

File::File(const std::filesystem::path& path, std::shared_ptr<const Cache> cache)
    : cache_(std::move(cache)),
      original_(std::make_shared<const Original>(path)),
      mirror_(cache_ ? Mirror::open(cache_, *original_) : nullptr),
      size_(original_->version().size) {}

const std::string& File::path() const { return original_->path(); }

std::int64_t File::time_written() const { return original_->version().written; }

Bytes File::at_hand(Extent extent) const {
  const Piece* piece = ReadScope::find(identity(), extent.offset);
  if (piece == nullptr || !fits(extent.offset - piece->place, extent.size, piece->bytes.size())) return {};
  return piece->bytes.subspan(extent.offset - piece->place, extent.size);
}

void File::read(std::uint64_t offset, std::span<std::byte> into) const {
  if (const Bytes bytes = at_hand({offset, into.size()}); bytes.size() == into.size())
    return copy_bytes(bytes, into.data());
  TimedRead timed;
  timed.note_size(into.size());
  if (mirror_) return mirror_->read(offset, into);
  original_->read(offset, into);
  ReadScope::note_read(original_);
}

Bytes File::read(Extent extent, Scratch& scratch) const {
  if (const Bytes bytes = at_hand(extent); !bytes.empty()) return bytes;
  const std::span<std::byte> bytes = scratch.allocate(extent.size);
  read(extent.offset, bytes);
  return bytes;
}

std::string File::read_text(Extent extent) const {
  std::string text(extent.size, '\0');
  read(extent.offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void File::expect(Extent extent) const {
  if (extent.offset < size_ && extent.size != 0 && !(mirror_ && mirror_->probably_has(extent.offset)))
    original_->expect(extent);
}

void File::stop_guessing() const { original_->stop_guessing(); }

}  // namespace dlfeed::io
