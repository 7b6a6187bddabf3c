#include "io/pooled_descriptor.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace dlfeed::io {
namespace {

std::atomic<std::uint64_t> descriptors_kept = 0;
std::atomic<std::uint64_t> descriptors_made = 0;

}  // namespace

PooledDescriptor::PooledDescriptor(Descriptor opened) : number_(++descriptors_made) {
  constexpr rlim_t kMostKept = 256;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (++descriptors_kept <= std::min(limit.rlim_cur / 4, kMostKept) && opened) {
    kept_ = std::move(opened);
  } else {
    --descriptors_kept;
    replace(std::move(opened));
  }
}

PooledDescriptor::~PooledDescriptor() {
  if (kept_) --descriptors_kept;
}

void PooledDescriptor::replace(Descriptor opened) const {
  if (kept_) {
    dup3(opened.get(), kept_.get(), O_CLOEXEC);
  } else {
    last_used() = {number_, std::move(opened)};
  }
}

PooledDescriptor::LastUsed& PooledDescriptor::last_used() {
  thread_local LastUsed last;
  return last;
}

}  // namespace dlfeed::io
