#pragma once

#include <optional>
#include <vector>

#include "tune/search.h"

namespace dlfeed::tuning {

/// How much the logarithm of a trial's rate scatters, beyond what its settings and its round explain.
struct Noise {
  double squares = 0;
  std::size_t degrees_of_freedom = 0;

  /// Of the difference between two means of that many trials.
  double standard_error(std::size_t rounds) const;
  /// The difference that chance alone exceeds one time in forty, by Student's t.
  double margin(std::size_t rounds) const;
};

/// Tries some settings in alternating rounds, and compares them only within a round, since the machine's speed drifts.
class Comparison {
 public:
  /// `candidates` go from the cheapest up. One after `usual` is chosen only if it beats that by more than the noise, in
  /// two rounds or more. `noise` has what earlier comparisons saw, and gets what this one does.
  Comparison(const std::vector<TuneSettings>& candidates, const std::optional<TuneSettings>& usual, Noise& noise);

  /// Runs until the share `until` of the time has gone. After each round, `chosen` is the choice so far.
  void run(Bench& bench, double until, TuneSettings& chosen);

  const TuneSettings& fastest() const { return fastest_; }
  /// The best rate, and what one worker makes where it has all that it needs, or 0. Both are from the first round, so
  /// that drift does not come between them.
  double best_rate() const { return best_rate_; }
  double rate_of_one() const { return rate_of_one_; }

 private:
  struct Candidate {
    TuneSettings settings;
    bool is_usual;
    /// Whether it comes after the usual one.
    bool is_costlier;
    std::vector<double> logs{};

    double mean() const;
  };

  void run_round(Bench& bench);
  Noise noise_with(const Noise& earlier) const;
  void drop_hopeless(double best, const Noise& noise);
  const Candidate& choice(double best, const Noise& noise) const;

  std::vector<Candidate> candidates_;
  Noise& noise_;
  std::size_t rounds_ = 0;
  TuneSettings fastest_;
  double best_rate_ = 0;
  double rate_of_one_ = 0;
};

}  // namespace dlfeed::tuning
