#pragma once

#include <array>
#include <atomic>

#include "io/descriptor.h"

namespace dlfeed::io {

/// More descriptors of one file, so that each thread that reads it at the moment has its own. A bucket's mount serves
/// one read at a time on each. All files together keep up to a quarter of the descriptors that the process may have. It
/// takes no lock, which a forked child could find held for ever.
class SpareDescriptors {
 public:
  SpareDescriptors() = default;
  ~SpareDescriptors() { clear(); }
  SpareDescriptors(const SpareDescriptors&) = delete;
  SpareDescriptors& operator=(const SpareDescriptors&) = delete;

  /// A descriptor that counts toward the bound for as long as it is borrowed.
  class Loan {
   public:
    /// It takes an idle one, or else one from `open`. It has none if the bound is reached.
    template <typename Open>
    Loan(SpareDescriptors& from, const Open& open) : from_(from), descriptor_(from.take_idle()) {
      if (descriptor_ || !has_room()) return;
      descriptor_ = open();
      if (descriptor_) ++count_;
    }
    /// Without `give_back`, it closes the descriptor.
    ~Loan() { count_ -= descriptor_ ? 1 : 0; }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    const Descriptor& descriptor() const { return descriptor_; }
    void give_back() { from_.keep_idle(descriptor_); }

   private:
    SpareDescriptors& from_;
    Descriptor descriptor_;
  };

  /// Closes the idle ones.
  void clear();

 private:
  static bool has_room();
  Descriptor take_idle();
  void keep_idle(Descriptor& descriptor);

  static inline std::atomic<int> count_ = 0;
  /// Each is a descriptor plus 1, or 0.
  std::array<std::atomic<int>, 256> idle_{};
};

}  // namespace dlfeed::io
