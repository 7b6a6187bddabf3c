#include "formats/lmdb/appender.h"

#include <algorithm>
#include <cerrno>

#include "core/fail.h"

static_assert(MDB_VERSION_MAJOR == 0, "dlfeed needs LMDB 0.9: other versions write files of another layout");

namespace dlfeed::formats::lmdb {
namespace {

// LMDB keeps a transaction's pages in memory, so this bounds the memory of a conversion.
constexpr std::uint64_t kTransactionRoom = std::uint64_t{32} << 20;

// For branch pages, the list of free pages, and the copies that a commit makes.
constexpr std::uint64_t kMapSlack = std::uint64_t{16} << 20;

/// No entry takes more: a leaf is at least a third full, and a value with pages of its own fills a third of them.
std::uint64_t most_room_for(Bytes key, Bytes value) {
  const std::uint64_t bytes = key.size() + value.size() + 32;
  return std::min(3 * bytes, bytes + (std::uint64_t{128} << 10));
}

MDB_val to_lmdb(Bytes bytes) { return {bytes.size(), const_cast<std::byte*>(bytes.data())}; }

}  // namespace

Appender::Appender(std::filesystem::path file) : file_(std::move(file)) {
  MDB_env* environment = nullptr;
  check(mdb_env_create(&environment));
  environment_.reset(environment);
  // No MDB_WRITEMAP: with it, a full disk is a signal and not an error.
  check(mdb_env_open(environment, file_.c_str(), MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0666));
}

void Appender::append(Bytes key, Bytes value) {
  const std::uint64_t room = most_room_for(key, value);
  if (room > room_) {
    commit();
    begin(std::max(room, kTransactionRoom));
  }
  room_ -= room;
  MDB_val lmdb_key = to_lmdb(key);
  MDB_val lmdb_value = to_lmdb(value);
  check(mdb_put(transaction_.get(), database_, &lmdb_key, &lmdb_value, MDB_APPEND));
}

// The map can grow only between transactions. Growing it ahead of each means that no write is ever replayed, and that
// readers inherit a map little larger than the file.
void Appender::begin(std::uint64_t room) {
  check(mdb_env_set_mapsize(environment_.get(), round_up(bytes_used() + room + kMapSlack, kMapSlack)));
  MDB_txn* transaction = nullptr;
  check(mdb_txn_begin(environment_.get(), nullptr, 0, &transaction));
  transaction_.reset(transaction);
  check(mdb_dbi_open(transaction, nullptr, 0, &database_));
  room_ = room;
}

void Appender::commit() {
  room_ = 0;
  if (transaction_) check(mdb_txn_commit(transaction_.release()));
}

void Appender::finish() {
  commit();
  const std::uint64_t used = bytes_used();
  environment_.reset();
  // LMDB does not write free pages at the end. With them there, a shorter file can only be a truncated one.
  std::error_code error;
  std::filesystem::resize_file(file_, used, error);
  check(error.value());
}

std::uint64_t Appender::bytes_used() const {
  MDB_envinfo info{};
  MDB_stat status{};
  check(mdb_env_info(environment_.get(), &info));
  check(mdb_env_stat(environment_.get(), &status));
  return (info.me_last_pgno + 1) * status.ms_psize;
}

void Appender::check(int code) const {
  if (code == 0) return;
  // LMDB reports a write that stopped short as EIO. Its own codes are negative.
  fail_io(code > 0 ? code : EIO, "Cannot write {}: {}.{}", file_.string(), mdb_strerror(code),
          code == EIO ? " The disk may be full." : "");
}

}  // namespace dlfeed::formats::lmdb
