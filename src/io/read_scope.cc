#include "io/read_scope.h"

#include <algorithm>

#include "io/posix_file.h"

namespace dlfeed::io {

void ReadScope::confirm() {
  if (current_ == nullptr) return;
  for (const auto& file : current_->unconfirmed_) {
    if (file) file->confirm();
  }
  current_->unconfirmed_ = {};
}

const PrefetchedBytes* ReadScope::find(const void* owner, std::uint64_t place) {
  if (current_ == nullptr) return nullptr;
  const std::span<const PrefetchedBytes> pieces = current_->pieces_;
  const auto after = std::ranges::upper_bound(pieces, std::pair(owner, place), {}, [](const PrefetchedBytes& piece) {
    return std::pair(piece.owner, piece.place);
  });
  return after != pieces.begin() && after[-1].owner == owner ? &after[-1] : nullptr;
}

void ReadScope::note_read(const std::shared_ptr<const PosixFile>& file) {
  if (current_ != nullptr && file->stays_open()) {
    for (auto& slot : current_->unconfirmed_) {
      if (!slot) slot = file;
      if (slot == file) return;
    }
  }
  file->confirm();
}

void ReadScope::count(const CacheCounts& more) {
  if (current_ == nullptr) return;
  current_->counts_.hit_bytes += more.hit_bytes;
  current_->counts_.missed_bytes += more.missed_bytes;
}

}  // namespace dlfeed::io
