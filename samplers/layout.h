#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dlfeed/sampler.h"
#include "samplers/position.h"

namespace dlfeed::samplers {

/// An epoch's global order. It never changes, and is safe from many threads.
struct Layout {
  std::unique_ptr<const Order> order;
  /// A new pass keeps runs of this many steps together, where the order has neighbours that belong together.
  std::uint64_t steps_together = 1;

  /// Where the sampler cuts batches itself, the end of each in `order`. Then a place is a batch, and not a sample.
  std::vector<std::uint64_t> batch_ends{};
  /// The rows that the last of those batches lacks of being whole.
  std::uint64_t rows_lacking = 0;
};

/// What makes one of our samplers differ from the others. A new sampler is a file with one of these.
class Shuffler {
 public:
  struct Traits {
    /// Its name and arguments, which tell whether a state is for this sampler.
    std::string identity;
    /// Of the dataset that it is for.
    std::uint64_t samples;
    bool shuffles = true;
    /// Otherwise only `set_epoch` moves the epoch.
    bool epoch_may_advance = true;
    /// A loader's batch size must be a multiple of this.
    std::uint64_t batch_multiple = 1;
  };

  explicit Shuffler(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Shuffler() = default;

  virtual Layout lay_out(const Deal& deal) const = 0;

  const Traits& traits() const { return traits_; }

 private:
  Traits traits_;
};

}  // namespace dlfeed::samplers
