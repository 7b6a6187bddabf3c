#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "core/bytes.h"

namespace dlfeed::io {

/// A new file, written from front to back. Every failure is an IoError.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);

  void write(Bytes bytes);
  /// Without this call, the last writes may be lost in silence.
  void close();

 private:
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace dlfeed::io
