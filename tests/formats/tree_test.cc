#include "formats/lmdb/tree.h"

#include <lmdb.h>

#include <map>

#include "dlfeed/random.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

using Entries = std::map<std::string, std::string>;

std::string random_bytes(Rng& rng, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(rng.next());
  return bytes;
}

/// Has liblmdb put and delete in random order over several commits, and returns what its cursor then finds.
Entries fill_with_liblmdb(const std::filesystem::path& file, std::size_t puts, Rng& rng) {
  MDB_env* environment = nullptr;
  MDB_txn* transaction = nullptr;
  MDB_dbi database = 0;
  REQUIRE((mdb_env_create(&environment) == 0 && mdb_env_set_mapsize(environment, std::size_t{1} << 28) == 0));
  REQUIRE(mdb_env_open(environment, file.c_str(), MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600) == 0);
  REQUIRE((mdb_txn_begin(environment, nullptr, 0, &transaction) == 0 &&
           mdb_dbi_open(transaction, nullptr, 0, &database) == 0));
  for (std::size_t i = 0; i < puts; ++i) {
    std::string key = random_bytes(rng, 1 + rng.below(rng.chance(0.5) ? 2 : 300));
    std::string value = random_bytes(rng, rng.below(rng.chance(0.1) ? 9000 : 60));
    MDB_val lmdb_key = {key.size(), key.data()};
    MDB_val lmdb_value = {value.size(), value.data()};
    rng.chance(0.9) ? mdb_put(transaction, database, &lmdb_key, &lmdb_value, 0)
                    : mdb_del(transaction, database, &lmdb_key, nullptr);
    if (rng.chance(0.01)) {
      REQUIRE((mdb_txn_commit(transaction) == 0 && mdb_txn_begin(environment, nullptr, 0, &transaction) == 0));
    }
  }

  Entries entries;
  MDB_cursor* cursor = nullptr;
  REQUIRE(mdb_cursor_open(transaction, database, &cursor) == 0);
  for (MDB_val key{}, value{}; mdb_cursor_get(cursor, &key, &value, MDB_NEXT) == 0;) {
    entries[{static_cast<char*>(key.mv_data), key.mv_size}] = {static_cast<char*>(value.mv_data), value.mv_size};
  }
  REQUIRE(mdb_txn_commit(transaction) == 0);
  mdb_env_close(environment);
  return entries;
}

}  // namespace

TEST_CASE("our walk finds just what liblmdb finds") {
  const std::size_t puts = GENERATE(0, 1, 40, 700, 12000);
  const TemporaryFolder folder;
  Rng rng{puts};
  const Entries expected = fill_with_liblmdb(folder / "data.mdb", puts, rng);
  const FilePtr file = local_file_system()->open(folder / "data.mdb");
  const formats::lmdb::Tree tree(*file);
  Scratch scratch;

  std::vector<Entries::value_type> walked;
  tree.for_each(
      [&](Bytes key, Extent value) { walked.emplace_back(text_of(key), text_of(file->read(value, scratch))); });
  CHECK(tree.entries() == expected.size());
  CHECK(std::ranges::equal(walked, expected));
  for (const auto& [key, value] : expected) {
    scratch.reset();
    REQUIRE((text_of(file->read(tree.find(bytes_of(key), scratch).value(), scratch)) == value));
    const std::string other = key + 'x';
    REQUIRE(tree.find(bytes_of(other), scratch).has_value() == expected.contains(other));
  }
}
