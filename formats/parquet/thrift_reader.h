#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/bytes.h"
#include "dlfeed/error.h"

namespace dlfeed::formats::parquet {

/// Reads Thrift's compact protocol, in which Parquet writes its metadata. Each call reads the value that comes next,
/// and throws SampleError if that is of another type or is corrupt.
class ThriftReader {
 public:
  /// The bytes end inside a value.
  class Truncated : public SampleError {
    using SampleError::SampleError;
  };

  /// `what` names the bytes in errors, as "Its footer" does. Both must outlive the reader.
  ThriftReader(Bytes bytes, const char* what);
  ~ThriftReader();
  ThriftReader(const ThriftReader&) = delete;
  ThriftReader& operator=(const ThriftReader&) = delete;

  /// Calls `visit` with the id of each field. It may read the field's value, which is otherwise skipped.
  void read_struct(const std::function<void(int id)>& visit);
  /// Calls `visit` for each item, which it must read.
  void read_list(const std::function<void()>& visit);
  bool read_bool();
  /// Of any width.
  std::int64_t read_integer();
  /// An integer that may not be negative.
  std::uint64_t read_count();
  std::string read_string();

  std::size_t bytes_read() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dlfeed::formats::parquet
