#include "io/cache_space.h"

#include <future>

#include "tests/support/catch.h"
#include "tests/support/files.h"

using namespace dlfeed;

TEST_CASE("a cache gives room that another thread has booked only if that thread stores nothing") {
  const bool is_stored = GENERATE(true, false);
  const TemporaryFolder folder;
  const io::CacheSpace cache(folder.path(), 1'000'000);
  io::CacheSpace::Reservation first = cache.reserve(600'000);
  REQUIRE(first.owns_lock());

  std::future<bool> second = std::async(std::launch::async, [&] { return cache.reserve(600'000).owns_lock(); });
  second.wait_for(std::chrono::milliseconds(200));
  if (is_stored) write_file(cache.use_folder("dataset") / "first", std::string(600'000, 'x'));
  first.unlock();
  CHECK(second.get() == !is_stored);
}
