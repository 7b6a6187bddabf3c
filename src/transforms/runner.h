#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "transforms/plan.h"
#include "transforms/program.h"

namespace dlfeed::detail {

/// Runs a program on one sample at a time. It serves one thread.
class Runner {
 public:
  /// Which sample it is, and what its draws depend on.
  struct Turn {
    std::uint64_t draw_key;
    std::uint64_t place;
    std::uint64_t index;
  };

  Runner(const Program& program, const Limits& limits, Scratch& scratch);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// `values` has one for each field of the schema.
  void run(std::span<const Value> values, const Turn& turn);

  Plan& plan(std::size_t slot) { return plans_[slot]; }
  /// Of steps that have probably not done what is meant to the latest sample. They name no sample and no value.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// A Run under way.
  struct Track {
    const Program::Run* run;
    std::vector<Plan*> plans;
    /// Its first steps, which only say what it will need of an image.
    std::size_t framing_steps;
    Rng rng{0};
  };

  void add_track(const Program::Run& run);
  void advance(Track& track, std::size_t begin, std::size_t end, const Turn& turn);
  void run_views(const Track& trunk, std::span<Track> views, const Turn& turn);

  const Program& program_;
  Scratch& scratch_;
  std::vector<std::string> warnings_;
  std::vector<Plan> plans_;
  /// Of each stage the trunk, and then the views.
  std::vector<Track> tracks_;
  std::vector<LazyImage*> forks_;
};

}  // namespace dlfeed::detail
