#include "tune/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "loader/prefetcher.h"

namespace dlfeed::tuning {
namespace {

constexpr std::size_t kMostRounds = 9;
constexpr std::size_t kMostWorkers = 1024;
/// How far a cheaper choice may fall short of the best, as a difference of logarithms. Between these, the noise
/// decides.
struct Tolerance {
  double least;
  double most;
};
constexpr Tolerance kUsual = {0.015, 0.03};
/// For going beyond the CPUs, or away from a default that adapts by itself.
constexpr Tolerance kConservative = {0.045, 1};

/// Tries some settings in alternating rounds, and compares them only within a round, since the machine's speed drifts.
class Comparison {
 public:
  /// From the cheapest up.
  explicit Comparison(const std::vector<TuneSettings>& candidates) {
    for (const TuneSettings& settings : candidates) candidates_.push_back({settings});
  }

  /// Until the share `until` of the time has gone.
  void run(Bench& bench, double until, Tolerance allowed, TuneSettings& chosen) {
    for (std::size_t round = 0; round < kMostRounds; ++round) {
      const double start = bench.time_used();
      for (std::size_t i = 0; i < candidates_.size(); ++i) {
        Candidate& candidate = candidates_[round % 2 == 0 ? i : candidates_.size() - 1 - i];
        candidate.logs.push_back(std::log(bench.measure(candidate.settings)));
      }
      for (const Candidate& candidate : candidates_) {
        if (round == 0 && candidate.settings.num_workers != 0)
          rate_of_one_ =
              std::max(rate_of_one_, std::exp(candidate.mean()) / static_cast<double>(candidate.settings.num_workers));
      }
      const double round_time = (bench.time_used() - start) / static_cast<double>(candidates_.size());
      const Candidate best = *std::ranges::max_element(candidates_, {}, &Candidate::mean);
      const double error = standard_error();
      // Three rounds show the spread, even of a clear winner.
      const double hopeless = round == 0 ? 0.35 : std::max(3 * error, round == 1 ? 0.15 : 0.06);
      std::erase_if(candidates_, [&](const Candidate& candidate) { return best.mean() - candidate.mean() > hopeless; });
      const double tolerance = std::clamp(2 * error, allowed.least, allowed.most);
      chosen = std::ranges::find_if(candidates_, [&](const Candidate& candidate) {
                 return best.mean() - candidate.mean() <= tolerance;
               })->settings;
      fastest_ = best.settings;
      if (round == 0) best_rate_ = std::exp(best.mean());
      const bool is_decided = round >= 2 && (candidates_.size() == 1 || error < allowed.least / 2);
      if (is_decided || bench.time_used() + round_time * static_cast<double>(candidates_.size()) > until) return;
    }
  }

  const TuneSettings& fastest() const { return fastest_; }
  /// These two are from the first round, so that drift does not come between them.
  double best_rate() const { return best_rate_; }
  /// What a worker makes where it has all that it needs, or 0.
  double rate_of_one() const { return rate_of_one_; }

 private:
  struct Candidate {
    TuneSettings settings;
    std::vector<double> logs{};
    double mean() const { return std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(logs.size()); }
  };

  /// Of the difference between two candidates' means, from what neither the candidate nor the round explains.
  double standard_error() const {
    const std::size_t rounds = candidates_[0].logs.size();
    constexpr double kUnknown = 0.1;
    if (rounds < 2 || candidates_.size() < 2) return kUnknown;
    double squares = 0;
    for (std::size_t round = 0; round < rounds; ++round) {
      double of_round = 0;
      for (const Candidate& candidate : candidates_)
        of_round += (candidate.logs[round] - candidate.mean()) / static_cast<double>(candidates_.size());
      for (const Candidate& candidate : candidates_)
        squares += std::pow(candidate.logs[round] - candidate.mean() - of_round, 2);
    }
    return std::sqrt(2 * squares / static_cast<double>((rounds - 1) * (candidates_.size() - 1) * rounds));
  }

  std::vector<Candidate> candidates_;
  TuneSettings fastest_;
  double best_rate_ = 0;
  double rate_of_one_ = 0;
};

template <typename Member, typename Values>
std::vector<TuneSettings> varying(const TuneSettings& base, Member member, const Values& values) {
  std::vector<TuneSettings> candidates(values.size(), base);
  auto candidate = candidates.begin();
  for (const auto& value : values) (*candidate++).*member = value;
  return candidates;
}

class Search {
 public:
  Search(const SearchSpace& space, Bench& bench, TuneSettings& chosen)
      : space_(space), bench_(bench), chosen_(chosen) {}

  void run() {
    chosen_ = space_.start;
    if (space_.workers.empty()) {
      find_workers();
    } else {
      compare_workers({space_.workers.begin(), space_.workers.end()}, 0.7);
    }
    const std::set<std::size_t> sizes(space_.batch_sizes.begin(), space_.batch_sizes.end());
    if (sizes.size() > 1)
      Comparison(varying(chosen_, &TuneSettings::batch_size, sizes)).run(bench_, 0.85, kUsual, chosen_);
    if (chosen_.num_workers == 0 || !space_.searches_depths) return;
    if (!chosen_.io_depth && bench_.reads_in_flight() != 0 && bench_.time_used() < 1) {
      const std::size_t found = bench_.reads_in_flight();
      const std::vector<std::optional<std::size_t>> depths = {std::nullopt, std::max<std::size_t>(found / 4, 1),
                                                              2 * found};
      Comparison(varying(chosen_, &TuneSettings::io_depth, depths)).run(bench_, 0.9, kConservative, chosen_);
    }
    if (!chosen_.prefetch && bench_.time_used() < 1) {
      const std::size_t usual = detail::default_prefetch(chosen_.num_workers, chosen_.batch_size);
      const std::vector<std::optional<std::size_t>> depths = {usual - 1, std::nullopt, 2 * usual};
      // A short trial cannot show the stalls that prefetching hides, so less is measured and never chosen.
      Comparison(varying(chosen_, &TuneSettings::prefetch, depths)).run(bench_, 1, kConservative, chosen_);
      if (chosen_.prefetch < usual) chosen_.prefetch.reset();
    }
  }

 private:
  /// Returns the fastest.
  std::size_t compare_workers(const std::set<std::size_t>& counts, double until, Tolerance allowed = kUsual) {
    Comparison comparison(varying(chosen_, &TuneSettings::num_workers, counts));
    comparison.run(bench_, until, allowed, chosen_);
    rate_of_one_ = std::max(rate_of_one_, comparison.rate_of_one());
    best_rate_ = comparison.best_rate();
    return comparison.fastest().num_workers;
  }

  void find_workers() {
    const std::size_t cpus = space_.cpus;
    std::size_t top = cpus + std::max<std::size_t>(cpus / 2, 1);
    std::set<std::size_t> first_counts = {space_.fewest_workers, cpus, top};
    for (std::size_t count = 1; count < cpus; count *= 2) first_counts.insert(count);
    std::size_t fastest = compare_workers(first_counts, cpus <= 4 ? 0.6 : 0.35);

    // Workers that wait, as those of a user's own dataset may, gain from numbers far beyond the CPUs.
    while (chosen_.num_workers == top && top < kMostWorkers && bench_.time_used() < 0.7) {
      top *= 2;
      fastest = compare_workers({top / 2, top}, bench_.time_used() + 0.09, kConservative);
    }
    // The fastest stays in the closer looks, or each could give away a little more.
    const auto share_of_rest = [&](double share) { return bench_.time_used() + share * (1 - bench_.time_used()); };
    if (chosen_.num_workers < 4 || bench_.time_used() >= 1) return;
    // Where the rate would be the best if each worker added as much as the first. It levels off a little later.
    const auto past_knee = [&](double factor) {
      return std::min(static_cast<std::size_t>(std::ceil(factor * best_rate_ / rate_of_one_)), top);
    };
    fastest = compare_workers({past_knee(1.05), past_knee(1.2), past_knee(1.4), fastest}, share_of_rest(0.45));
    const std::size_t count = chosen_.num_workers;
    const std::size_t step = divide_up<std::size_t>(count, 10);
    if (bench_.time_used() < 1) compare_workers({count - step, count, count + step, fastest}, share_of_rest(0.75));
  }

  const SearchSpace& space_;
  Bench& bench_;
  TuneSettings& chosen_;
  double rate_of_one_ = 0;
  double best_rate_ = 0;
};

}  // namespace

void search(const SearchSpace& space, Bench& bench, TuneSettings& chosen) { Search(space, bench, chosen).run(); }

}  // namespace dlfeed::tuning
