#include "tune/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace dlfeed::tuning {
namespace {

constexpr std::size_t kMostRounds = 9;
// How far a choice may fall short of the best, as a difference of logarithms. For a cheaper one, the noise decides
// between the first two. The usual one may fall short by the third, or by the noise if that is more.
constexpr double kLeastTolerance = 0.015;
constexpr double kMostTolerance = 0.03;
constexpr double kToleranceOfUsual = 0.045;

}  // namespace

double Noise::standard_error(std::size_t rounds) const {
  constexpr double kUnknown = 0.1;
  if (degrees_of_freedom == 0) return kUnknown;
  return std::sqrt(2 * squares / static_cast<double>(degrees_of_freedom * rounds));
}

double Noise::margin(std::size_t rounds) const {
  // By the degrees of freedom. With none, the standard error is a guess on the safe side.
  constexpr std::array kFactors = {2.0, 12.7, 4.3, 3.2, 2.8, 2.6, 2.4, 2.4, 2.3, 2.3, 2.2};
  return kFactors[std::min(degrees_of_freedom, kFactors.size() - 1)] * standard_error(rounds);
}

double Comparison::Candidate::mean() const {
  return std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size());
}

Comparison::Comparison(const std::vector<TuneSettings>& candidates, const std::optional<TuneSettings>& usual,
                       Noise& noise)
    : noise_(noise) {
  bool is_past_usual = false;
  for (const TuneSettings& settings : candidates) {
    candidates_.push_back({settings, settings == usual, is_past_usual});
    is_past_usual = is_past_usual || settings == usual;
  }
}

void Comparison::run(Bench& bench, double until, TuneSettings& chosen) {
  const Noise earlier = noise_;
  while (rounds_ < kMostRounds) {
    const double start = bench.time_used();
    run_round(bench);
    const double trial_time = (bench.time_used() - start) / static_cast<double>(candidates_.size());
    if (candidates_.size() > 1) noise_ = noise_with(earlier);
    const Candidate best = *std::ranges::max_element(candidates_, {}, &Candidate::mean);
    fastest_ = best.settings;
    if (rounds_ == 1) best_rate_ = std::exp(best.mean());
    drop_hopeless(best.mean(), noise_);
    const Candidate& now_chosen = choice(best.mean(), noise_);
    chosen = now_chosen.settings;

    if (rounds_ == 1 && now_chosen.is_costlier) continue;
    // Three rounds show the spread, even of a clear winner.
    const bool is_decided =
        rounds_ >= 3 && (candidates_.size() == 1 || noise_.standard_error(rounds_) < kLeastTolerance / 2);
    if (is_decided || bench.time_used() + trial_time * static_cast<double>(candidates_.size()) > until) return;
  }
}

void Comparison::run_round(Bench& bench) {
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    Candidate& candidate = candidates_[rounds_ % 2 == 0 ? i : candidates_.size() - 1 - i];
    const double rate = bench.measure(candidate.settings);
    candidate.logs.push_back(std::log(rate));
    if (rounds_ == 0 && candidate.settings.num_workers != 0)
      rate_of_one_ = std::max(rate_of_one_, rate / static_cast<double>(candidate.settings.num_workers));
  }
  ++rounds_;
}

Noise Comparison::noise_with(const Noise& earlier) const {
  Noise all = {earlier.squares, earlier.degrees_of_freedom + (rounds_ - 1) * (candidates_.size() - 1)};
  for (std::size_t round = 0; round < rounds_; ++round) {
    double of_round = 0;
    for (const Candidate& candidate : candidates_)
      of_round += (candidate.logs[round] - candidate.mean()) / static_cast<double>(candidates_.size());
    for (const Candidate& candidate : candidates_)
      all.squares += std::pow(candidate.logs[round] - candidate.mean() - of_round, 2);
  }
  return all;
}

// One trial is never enough to drop the usual settings.
void Comparison::drop_hopeless(double best, const Noise& noise) {
  const double hopeless = rounds_ == 1 ? 0.35 : std::max(3 * noise.standard_error(rounds_), rounds_ == 2 ? 0.15 : 0.06);
  std::erase_if(candidates_, [&](const Candidate& candidate) {
    const double shortfall = best - candidate.mean();
    return shortfall > hopeless && !(candidate.is_usual && (rounds_ == 1 || shortfall <= noise.margin(rounds_)));
  });
}

const Comparison::Candidate& Comparison::choice(double best, const Noise& noise) const {
  const double of_others = std::clamp(2 * noise.standard_error(rounds_), kLeastTolerance, kMostTolerance);
  const double of_usual = std::max(noise.margin(rounds_), kToleranceOfUsual);
  return *std::ranges::find_if(candidates_, [&](const Candidate& candidate) {
    return best - candidate.mean() <= (candidate.is_usual ? of_usual : of_others);
  });
}

}  // namespace dlfeed::tuning
