#pragma once

#include <filesystem>
#include <vector>

#include "core/bytes.h"
#include "io/descriptor.h"

namespace dlfeed::io {

/// A new file, written from front to back. Every failure is an IoError. It has a buffer of its own, because a forked
/// child that exits would write that of a `FILE` a second time.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void write(Bytes bytes);
  /// Flushes and closes the file. Without this call, the last writes are lost.
  void close();

 private:
  void write_through(Bytes bytes) const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  std::vector<std::byte> buffer_;
};

}  // namespace dlfeed::io
