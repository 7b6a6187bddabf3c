#include "io/cache.h"

#include "dlfeed/file_system.h"
#include "dlfeed/random.h"
#include "io/caching.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

namespace dlfeed::fuzz {
namespace {

namespace fs = std::filesystem;

/// An edit is a place in 16 bits, and a byte to put there. A 255 cuts the file there instead.
void corruption(const fs::path& path, Bytes edits) {
  if (edits.size() < 3) return;
  std::string content = read_file(path);
  for (; edits.size() >= 3 && !content.empty(); edits = edits.subspan(3)) {
    const std::size_t at = load<std::uint16_t>(edits) % content.size();
    content[at] = load<char>(edits, 2);
    if (edits[2] == std::byte{255}) content.resize(at);
  }
  write_file(path, content);
}

/// Each read is an offset and a size, in 16 bits each.
void check_cached_file(const std::shared_ptr<const io::Cache>& cache, Bytes edits, Bytes reads) {
  static const std::string content = [] {
    Rng rng{1};
    std::string bytes(5 * 4096 + 100, '\0');
    for (char& byte : bytes) byte = static_cast<char>(rng.next());
    return bytes;
  }();
  static const fs::path source = put_file("source", bytes_of(content));
  const auto read_all = [&](Bytes extents) {
    const FilePtr file = io::caching_file(local_file_system()->open(source), cache, {});
    for (; extents.size() >= 4; extents = extents.subspan(4)) {
      const std::size_t offset = load<std::uint16_t>(extents) % content.size();
      const std::size_t size = load<std::uint16_t>(extents, 2) % (content.size() - offset + 1);
      file->prefetch({offset, size});
      expect(file->read_text({offset, size}) == content.substr(offset, size),
             "a file reads the same through the cache");
    }
  };
  reads = reads.first(std::min<std::size_t>(reads.size(), 32));
  const fs::path copies = cache->path_for("pages of " + source.native());
  fs::remove_all(copies);
  read_all(reads.first(reads.size() / 8 * 4));
  std::error_code none;
  if (const fs::directory_iterator copy(copies, none); copy != fs::directory_iterator())
    corruption(copy->path(), edits);
  read_all(reads);
}

void check_entry(const io::Cache& cache, Bytes content, Bytes edits) {
  constexpr std::size_t kMostBytes = 200;
  fs::remove(cache.path_for("entry"));
  cache.put("entry", 1, content);
  corruption(cache.path_for("entry"), edits);
  std::vector<std::byte> memory;
  const std::optional<Bytes> got = cache.get("entry", 1, kMostBytes, [&](std::size_t bytes) {
    expect(bytes <= kMostBytes + sizeof(std::uint64_t), "an entry keeps to its bound");
    memory.resize(bytes);
    return std::span(memory);
  });
  expect(!got || text_of(*got) == text_of(content), "an entry is what was put, or missing");
}

/// A listing with a valid checksum may name anything, but only in its own folder.
bool reads_by_listing(const std::shared_ptr<const io::Cache>& cache, Bytes names) {
  static const fs::path folder = put_file("photos/a.jpg", bytes_of("P5 1 1 255 x")).parent_path() / "";
  const std::string entry = "names in " + folder.native();
  fs::remove(cache->path_for(entry));
  cache->put(entry, local_file_system()->stat(folder).version(), names);
  return reads_whole(folder, "", cache);
}

}  // namespace

// A folder's listing, the ledger, edits to the cache's files, and reads.
bool cache(Bytes input) {
  static const fs::path folder = put_file("cache/mark", {}).parent_path();
  const auto parts = parts_of(input, 4);
  const auto store = std::make_shared<const io::Cache>(std::make_shared<io::CacheSpace>(folder, 1 << 20), "photos");
  write_file(store->path_for("").parent_path().parent_path().parent_path() / "ledger", std::string(text_of(parts[1])));
  check_cached_file(store, parts[2], parts[3]);
  check_entry(*store, parts[0], parts[2]);
  return reads_by_listing(store, parts[0]);
}

}  // namespace dlfeed::fuzz
