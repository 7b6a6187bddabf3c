#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "core/bytes.h"
#include "dlfeed/limits.h"
#include "dlfeed/scratch.h"
#include "io/descriptor.h"

namespace dlfeed::io {

/// Where some bytes lie in a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A regular file, read by position and never mapped, so that a fault is an IoError and not a signal. Safe from many
/// threads, and after a fork.
class File {
 public:
  explicit File(const std::filesystem::path& path);

  /// As it was at opening.
  std::uint64_t size() const { return size_; }

  /// Fills all of `into`.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  Bytes read(Extent extent, Scratch& scratch) const;

 private:
  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

/// Opens, reads and closes a file that is one sample, with no allocation.
Bytes read_sample_file(const char* path, const Limits& limits, Scratch& scratch);

}  // namespace dlfeed::io
