#include "loader/prefetcher.h"
#include "tests/support/catch.h"

using dlfeed::detail::default_prefetch;

TEST_CASE("by default three batches are prefetched, or two samples a worker") {
  CHECK(default_prefetch(0, 1) == 1);
  CHECK(default_prefetch(2, 64) == 3);
  CHECK(default_prefetch(23, 64) == 3);
  CHECK(default_prefetch(16, 1) == 32);
  CHECK(default_prefetch(64, 2) == 64);
}

TEST_CASE("many workers prefetch up to ten samples each, in at most one batch for six of them") {
  CHECK(default_prefetch(24, 64) == 4);
  CHECK(default_prefetch(64, 32) == 10);
  CHECK(default_prefetch(64, 128) == 5);
  CHECK(default_prefetch(64, 256) == 3);
}
