#include "io/original.h"

#include <fcntl.h>

#include "io/retry.h"

namespace dlfeed::io {

Original::Original(std::string path)
    : path_(std::move(path)),
      descriptor_(with_retries([&](bool /*is_retry*/) { return open_regular(path_.c_str(), version_); })) {}

int Original::descriptor(bool is_retry) const {
  const auto open_again = [&] {
    Version now;
    Descriptor opened = open_regular(path_.c_str(), now);
    if (!now.has_content_of(version_)) fail_on_change(path_.c_str());
    if (!may_guess_) posix_fadvise(opened.get(), 0, 0, POSIX_FADV_RANDOM);
    return opened;
  };
  if (is_retry) descriptor_.replace(open_again());
  return descriptor_.get(open_again);
}

void Original::read(std::uint64_t offset, std::span<std::byte> into) const {
  with_retries([&](bool is_retry) { read_all(descriptor(is_retry), path_.c_str(), offset, into); });
}

void Original::confirm() const {
  // A write sets the time before it changes a byte.
  const Version now = with_retries([&](bool is_retry) { return version_of(descriptor(is_retry), path_.c_str()); });
  if (!now.has_content_of(version_)) fail_on_change(path_.c_str());
}

void Original::expect(Extent extent) const try {
  posix_fadvise(descriptor(false), static_cast<off_t>(extent.offset), static_cast<off_t>(extent.size),
                POSIX_FADV_WILLNEED);
} catch (const IoError&) {
  // The read will meet it again.
}

void Original::stop_guessing() const {
  if (may_guess_ && may_guess_.exchange(false)) posix_fadvise(descriptor(false), 0, 0, POSIX_FADV_RANDOM);
}

}  // namespace dlfeed::io
