#include "io/remote/traits.h"

#include <sys/resource.h>

#include <algorithm>

#include "core/checksum.h"

namespace dlfeed::io {

std::size_t most_requests_in_flight() {
  constexpr rlim_t kMost = 512;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 8 * 3, 1, kMost);
}

StorageTraits remote_traits() {
  return {.latency = std::chrono::microseconds(100),
          .widest_gap = std::uint64_t{16} << 10,
          .largest_merged = std::uint64_t{8} << 20,
          .most_in_flight = most_requests_in_flight(),
          .is_remote = true};
}

std::uint64_t tag_of_etag(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.starts_with('"')) etag = etag.substr(1, etag.size() - 2);
  return etag.empty() ? 0 : checksum(bytes_of(etag)) | 1;
}

}  // namespace dlfeed::io
