#pragma once

#include <atomic>
#include <string>

#include "io/extent.h"
#include "io/rationed_descriptor.h"
#include "io/system.h"

namespace dlfeed::io {

/// A user's file, where it lies. After a fault that may pass, it is opened again.
class Original {
 public:
  explicit Original(std::string path);

  const std::string& path() const { return path_; }
  /// As it was at opening.
  const Version& version() const { return version_; }

  bool stays_open() const { return descriptor_.is_kept(); }

  /// The bytes may be another version's, unless `confirm` follows.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// Throws IoError if the file has been written since it was opened.
  void confirm() const;

  /// Has the kernel start reading, without waiting for it.
  void expect(Extent extent) const;
  /// Keeps the kernel from reading more than it is asked for.
  void stop_guessing() const;

 private:
  int descriptor(bool is_retry) const;
  void read_from_fuse(std::uint64_t offset, std::span<std::byte> into) const;

  std::string path_;
  Version version_;
  mutable std::atomic<bool> may_guess_ = true;
  mutable std::atomic<bool> has_stopped_guessing_ = false;
  mutable std::atomic<bool> has_been_forgotten_ = false;
  RationedDescriptor descriptor_;
  bool is_on_fuse_ = false;
  mutable std::atomic<std::uint64_t> faults_ = 0;
  mutable std::atomic<std::uint64_t> faults_mended_ = 0;
};

}  // namespace dlfeed::io
