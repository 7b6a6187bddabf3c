#include "tune/search.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "loader/prefetcher.h"
#include "tune/comparison.h"

namespace dlfeed::tuning {
namespace {

constexpr std::size_t kMostWorkers = 1024;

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
      compare_workers({space_.workers.begin(), space_.workers.end()}, 0.7, space_.cpus);
    }
    const std::set<std::size_t> sizes(space_.batch_sizes.begin(), space_.batch_sizes.end());
    if (sizes.size() > 1)
      Comparison(varying(chosen_, &TuneSettings::batch_size, sizes), std::nullopt, noise_).run(bench_, 0.85, chosen_);
    if (chosen_.num_workers == 0 || !space_.searches_depths) return;
    if (!chosen_.io_depth && bench_.reads_in_flight() != 0 && bench_.time_used() < 1) {
      const std::size_t found = bench_.reads_in_flight();
      const std::vector<std::optional<std::size_t>> depths = {std::nullopt, std::max<std::size_t>(found / 4, 1),
                                                              2 * found};
      Comparison(varying(chosen_, &TuneSettings::io_depth, depths), chosen_, noise_).run(bench_, 0.9, chosen_);
    }
    if (!chosen_.prefetch && bench_.time_used() < 1) {
      const std::size_t usual = detail::default_prefetch(chosen_.num_workers, chosen_.batch_size);
      const std::vector<std::optional<std::size_t>> depths = {usual - 1, std::nullopt, 2 * usual};
      // A short trial cannot show the stalls that prefetching hides, so less is measured and never chosen.
      Comparison(varying(chosen_, &TuneSettings::prefetch, depths), chosen_, noise_).run(bench_, 1, chosen_);
      if (chosen_.prefetch < usual) chosen_.prefetch.reset();
    }
  }

 private:
  /// Returns the fastest. More workers than `usual_count` must win by more than the noise.
  std::size_t compare_workers(const std::set<std::size_t>& counts, double until,
                              std::optional<std::size_t> usual_count = std::nullopt) {
    std::optional<TuneSettings> usual;
    if (usual_count) usual.emplace(chosen_).num_workers = *usual_count;
    Comparison comparison(varying(chosen_, &TuneSettings::num_workers, counts), usual, noise_);
    comparison.run(bench_, until, chosen_);
    rate_of_one_ = std::max(rate_of_one_, comparison.rate_of_one());
    best_rate_ = comparison.best_rate();
    return comparison.fastest().num_workers;
  }

  void find_workers() {
    const std::size_t cpus = space_.cpus;
    std::size_t top = cpus + std::max<std::size_t>(cpus / 2, 1);
    std::set<std::size_t> first_counts = {space_.fewest_workers, cpus, top};
    for (std::size_t count = 1; count < cpus; count *= 2) first_counts.insert(count);
    // Beside a busy process, each further worker wins a little more of few CPUs. Only many together rise above the
    // noise.
    if (cpus <= 4) first_counts.insert(top = 4 * cpus);
    std::size_t fastest = compare_workers(first_counts, cpus <= 4 ? 0.6 : 0.35, cpus);

    // Workers that wait, as those of a user's own dataset may, gain from numbers far beyond the CPUs.
    while (chosen_.num_workers == top && top < kMostWorkers && bench_.time_used() < 0.7) {
      top *= 2;
      fastest = compare_workers({top / 2, top}, bench_.time_used() + 0.09, top / 2);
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
  Noise noise_;
  double rate_of_one_ = 0;
  double best_rate_ = 0;
};

}  // namespace

void search(const SearchSpace& space, Bench& bench, TuneSettings& chosen) { Search(space, bench, chosen).run(); }

}  // namespace dlfeed::tuning
