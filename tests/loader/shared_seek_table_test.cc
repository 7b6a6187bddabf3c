#include "dataset/shared_seek_table.h"

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/catch.h"

namespace dlfeed {
namespace {

std::string index_for(std::uint64_t key) { return std::string(key % 50, 'x') + std::to_string(key); }

}  // namespace

TEST_CASE("a shared seek table gives each key its own index or none, at any address, and keeps what it has when full") {
  constexpr std::uint64_t kKeys = 4000;
  std::vector<std::uint64_t> words(1 << 13);
  const SharedSeekTable table(std::as_writable_bytes(std::span(words)));
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::uint64_t first = 0; first < 4; ++first) {
      threads.emplace_back([&, first] {
        Scratch scratch;
        for (std::uint64_t key = first; key < kKeys; key += 4) {
          table.remember(key, bytes_of(index_for(key)));
          const Bytes other = table.recall(key ^ 1, scratch);
          wrong += static_cast<int>(!other.empty() && text_of(other) != index_for(key ^ 1));
        }
      });
    }
  }
  CHECK(wrong == 0);

  std::vector<std::uint64_t> moved = words;
  const SharedSeekTable elsewhere(std::as_writable_bytes(std::span(moved)));
  Scratch scratch;
  std::uint64_t found = 0;
  for (std::uint64_t key = 0; key < kKeys; ++key) {
    const Bytes index = elsewhere.recall(key, scratch);
    if (!index.empty()) REQUIRE(text_of(index) == index_for(key));
    found += static_cast<std::uint64_t>(!index.empty());
  }
  // An entry takes from 24 to 72 of the 65,536 bytes.
  CHECK(found > 900);
  CHECK(found < 2731);
  CHECK(elsewhere.bytes_used() < 65536);
}

}  // namespace dlfeed
