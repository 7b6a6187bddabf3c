#pragma once

#include <cstdint>

#include "io/descriptor.h"

namespace dlfeed::io {

/// A descriptor of which there may be any number. The first 256 stay open; under shuffling, handing those round would
/// gain nothing. Of the others, each thread has the one open that it used last. Safe from many threads.
class RationedDescriptor {
 public:
  explicit RationedDescriptor(Descriptor opened);
  ~RationedDescriptor();
  RationedDescriptor(const RationedDescriptor&) = delete;
  RationedDescriptor& operator=(const RationedDescriptor&) = delete;

  bool is_kept() const { return static_cast<bool>(kept_); }

  /// Valid until this thread asks for another's.
  template <typename Open>
  int get(const Open& open) const {
    if (kept_) return kept_.get();
    if (last_used().owner != number_) replace(open());
    return last_used().descriptor.get();
  }

  /// Other threads may be using the old one.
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
