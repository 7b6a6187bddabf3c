#pragma once

#include <functional>
#include <vector>

#include "dlfeed/tune.h"

namespace dlfeed::tuning {

/// What the search measures with. `Trials` is the real one, and tests simulate it.
class Bench {
 public:
  virtual ~Bench() = default;
  /// One trial: samples a second.
  virtual double measure(const TuneSettings& settings) = 0;
  /// The share of the search's time that has gone.
  virtual double time_used() const = 0;
  /// The most reads that a trial has had in flight; 0 where the data is in the page cache.
  virtual std::size_t reads_in_flight() const = 0;
};

struct SearchSpace {
  /// The settings to start from. `prefetch` and `io_depth` are searched where they are empty.
  TuneSettings start;
  std::size_t cpus;
  std::vector<std::size_t> workers{};
  std::vector<std::size_t> batch_sizes{};
  /// The lowest number of workers that the search may try.
  std::size_t fewest_workers = 0;
  /// Whether `prefetch` and `io_depth` may be searched at all.
  bool searches_depths = true;
};

/// Settles one option after another. After each round, `chosen` has the cheapest settings that cannot be told from the
/// best, so it is of use even where the bench throws.
void search(const SearchSpace& space, Bench& bench, TuneSettings& chosen);

}  // namespace dlfeed::tuning
