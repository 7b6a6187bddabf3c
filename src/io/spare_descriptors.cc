#include "io/spare_descriptors.h"

#include <sys/resource.h>

#include <algorithm>

namespace dlfeed::io {

bool SpareDescriptors::has_room() {
  constexpr rlim_t kMostSpare = 256;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<rlim_t>(count_) < std::min(limit.rlim_cur / 4, kMostSpare);
}

Descriptor SpareDescriptors::take_idle() {
  for (std::atomic<int>& slot : idle_) {
    if (const int taken = slot != 0 ? slot.exchange(0) : 0) return Descriptor(taken - 1);
  }
  return Descriptor();
}

void SpareDescriptors::keep_idle(Descriptor& descriptor) {
  for (std::atomic<int>& slot : idle_) {
    if (int empty = 0; descriptor && slot.compare_exchange_strong(empty, descriptor.get() + 1)) descriptor.release();
  }
}

void SpareDescriptors::clear() {
  while (take_idle()) --count_;
}

}  // namespace dlfeed::io
