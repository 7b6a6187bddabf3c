#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "transforms/annotations.h"
#include "transforms/plan.h"
#include "transforms/program.h"

namespace dlfeed::detail {

/// Runs a program on one sample at a time. It serves one thread.
class Runner {
 public:
  struct SampleContext {
    /// The draws depend on `draw_key` and `place`.
    std::uint64_t draw_key;
    std::uint64_t place;
    std::uint64_t index;
    /// Null unless the sample is being timed.
    Stopwatch* stopwatch;
  };

  Runner(const Program& program, const Limits& limits, Scratch& scratch, StepLog& log);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  /// Applies the transforms to one sample. Both spans have an entry for each field of the schema. A field's
  /// `frames`, where it has any, stand for its value.
  void run(std::span<const Value> values, std::span<const std::span<const Value>> frames, const SampleContext& sample);

  Plan& plan(std::size_t slot) { return plans_[slot]; }

 private:
  /// A Run under way.
  struct ActiveRun {
    const Program::Run* run;
    std::vector<Plan*> plans;
    std::vector<Plan*> followers;
    Annotations annotations;
    /// The number of its first steps, which only record what it will need of an image.
    std::size_t lazy_steps;
    Rng rng{0};
  };

  void add_active_run(const Program::Run& run);
  void advance(ActiveRun& active, std::size_t begin, std::size_t end, const SampleContext& sample);
  void run_views(const ActiveRun& trunk, std::span<ActiveRun> views, const SampleContext& sample);

  const Program& program_;
  Scratch& scratch_;

  std::vector<Plan> plans_;
  /// For each stage, its trunk and then its views.
  std::vector<ActiveRun> active_runs_;
  std::vector<LazyImage*> forks_;
};

}  // namespace dlfeed::detail
