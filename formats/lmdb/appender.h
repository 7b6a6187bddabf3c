#pragma once

#include <lmdb.h>

#include <cstdint>
#include <filesystem>

#include "core/bytes.h"
#include "core/handle.h"

namespace dlfeed::formats::lmdb {

/// liblmdb, for making a new file from keys in rising order. The file's bytes depend only on what is appended. Calls
/// may come from different threads, one at a time.
class Appender {
 public:
  explicit Appender(std::filesystem::path file);

  void append(Bytes key, Bytes value);
  /// Commits and closes. It leaves flushing to the caller.
  void finish();

 private:
  void begin(std::uint64_t room);
  void commit();
  std::uint64_t bytes_used() const;
  void check(int code) const;

  std::filesystem::path file_;
  Handle<MDB_env, mdb_env_close> environment_;
  Handle<MDB_txn, mdb_txn_abort> transaction_;
  MDB_dbi database_ = 0;
  /// What the open transaction may still take.
  std::uint64_t room_ = 0;
};

}  // namespace dlfeed::formats::lmdb
