#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include "core/bytes.h"
#include "dlfeed/limits.h"
#include "dlfeed/scratch.h"

namespace dlfeed::io {

/// Where some bytes lie in a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A regular file, read by position and never mapped, so that a fault is an IoError and not a signal. Copies share it.
/// Safe from many threads, and after a fork.
///
/// Any number may exist. Up to 256 keep a descriptor; the others are opened again when they are read.
class File {
 public:
  explicit File(const std::filesystem::path& path);

  const std::string& path() const;
  /// As it was at opening.
  std::uint64_t size() const;

  /// Fills all of `into`.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  Bytes read(Extent extent, Scratch& scratch) const;
  std::string read_text(Extent extent) const;

  friend bool operator==(const File&, const File&) = default;

 private:
  class State;
  std::shared_ptr<const State> state_;
};

/// Opens, reads and closes a file that is one sample, with no allocation. `name` may be absolute.
Bytes read_sample_file(std::string_view folder, std::string_view name, const Limits& limits, Scratch& scratch);

}  // namespace dlfeed::io
