#pragma once

#include <atomic>
#include <string>

#include "io/extent.h"
#include "io/pooled_descriptor.h"
#include "io/system.h"

namespace dlfeed::io {

/// An open file of a dataset, read with `pread`. After a transient error it is opened again.
class PosixFile {
 public:
  explicit PosixFile(std::string path);

  const std::string& path() const { return path_; }
  /// The size and times at opening.
  const Version& version() const { return version_; }

  bool stays_open() const { return descriptor_.is_kept(); }

  /// Fills `into`. If the file has been rewritten the bytes may be the new ones, so call `confirm` before using them.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Throws IoError if the file has been written since it was opened.
  void confirm() const;

  /// Has the kernel start reading, without waiting for it.
  void prefetch(Extent extent) const;
  /// Keeps the kernel from reading more than it is asked for.
  void disable_kernel_read_ahead() const;

 private:
  int descriptor(bool is_retry) const;
  void read_from_fuse(std::uint64_t offset, std::span<std::byte> into) const;

  std::string path_;
  Version version_;
  mutable std::atomic<bool> has_kernel_read_ahead_ = true;
  mutable std::atomic<bool> is_read_ahead_disabled_ = false;
  mutable std::atomic<bool> has_been_forgotten_ = false;
  PooledDescriptor descriptor_;
  bool is_on_fuse_ = false;
  mutable std::atomic<std::uint64_t> faults_ = 0;
  mutable std::atomic<std::uint64_t> faults_mended_ = 0;
};

}  // namespace dlfeed::io
