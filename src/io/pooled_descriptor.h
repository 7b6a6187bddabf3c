#pragma once

#include <cstdint>

#include "io/descriptor.h"

namespace dlfeed::io {

/// A file descriptor that lets any number of files be open. The first 256 stay open; under shuffling, evicting those
/// would gain nothing. Of the others, each thread keeps open only the one that it used last. Safe from many threads.
class PooledDescriptor {
 public:
  explicit PooledDescriptor(Descriptor opened);
  ~PooledDescriptor();
  PooledDescriptor(const PooledDescriptor&) = delete;
  PooledDescriptor& operator=(const PooledDescriptor&) = delete;

  bool is_kept() const { return static_cast<bool>(kept_); }

  /// The descriptor, opened with `open` if need be. It is valid until this thread asks for that of another file.
  template <typename Open>
  int get(const Open& open) const {
    if (kept_) return kept_.get();
    if (last_used().owner != number_) replace(open());
    return last_used().descriptor.get();
  }

  /// Swaps in a newly opened descriptor. It is safe while other threads use the old one.
  void replace(Descriptor opened) const;

 private:
  struct LastUsed {
    std::uint64_t owner = 0;
    Descriptor descriptor;
  };
  static LastUsed& last_used();

  std::uint64_t number_;
  Descriptor kept_;
};

}  // namespace dlfeed::io
