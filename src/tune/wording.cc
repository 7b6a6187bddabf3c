#include "tune/wording.h"

#include <algorithm>

#include "core/fail.h"
#include "loader/prefetcher.h"

namespace dlfeed::tuning {
namespace {

/// `each` formats a name and a number.
std::string options_of(const TuneSettings& settings, fmt::format_string<const char*&, std::size_t&> each) {
  std::vector<std::pair<const char*, std::size_t>> options = {{"batch_size", settings.batch_size},
                                                              {"num_workers", settings.num_workers}};
  if (settings.prefetch) options.emplace_back("prefetch", *settings.prefetch);
  if (settings.io_depth) options.emplace_back("io_depth", *settings.io_depth);
  std::string text;
  for (auto& [name, number] : options) text.append(text.empty() ? "" : ", ").append(fmt::format(each, name, number));
  return text;
}

std::string source_of_data(const TuneResult& result) {
  if (result.best && result.best->requests)
    return fmt::format("The data came from a remote store, in {:.0f} requests/s.", result.best->requests->per_second);
  return result.cold ? "Every read went past the page cache; where the data fits in memory, later epochs may be faster."
                     : "The data was in memory, or in the cache.";
}

}  // namespace

double share_of(const Stage& stage, const StageSeconds& seconds) {
  return seconds.*stage.seconds / std::max(seconds.busy() + seconds.idle, 1e-9);
}

std::size_t prefetch_of(const TuneSettings& settings) {
  return settings.prefetch.value_or(detail::default_prefetch(settings.num_workers, settings.batch_size));
}

std::string prefetch_text(const TuneResult& result, const TuneSettings& settings) {
  return result.is_for_pytorch ? "auto" : std::to_string(prefetch_of(settings));
}

std::string spread_of(const Measurement& measurement) {
  const auto [least, most] = std::ranges::minmax(measurement.rates);
  return measurement.rates.size() < 2 ? ""
                                      : fmt::format("±{:.0f}%", 50 * (most - least) / measurement.samples_per_second);
}

std::string time_text(Seconds time) {
  const double milliseconds = 1000 * time.count();
  return milliseconds >= 9999 ? fmt::format("{:.0f} s", time.count())
                              : fmt::format("{:.{}f} ms", milliseconds, milliseconds < 10 ? 1 : 0);
}

std::string conditions_of(const TuneResult& result) {
  const bool has_many_workers = result.best && result.best->settings.num_workers > 2 * result.cpus;
  return fmt::format(
      "This rank has {} CPU(s).{} {} {}{}", result.cpus,
      has_many_workers ? " Many more workers pay only while they wait, or other processes are busy." : "",
      source_of_data(result),
      result.step ? fmt::format("The trainer took {} a step.", time_text(*result.step))
                  : "Batches were taken as fast as they came.",
      result.stopped ? " Tuning was stopped early." : "");
}

std::string verdict_of(const TuneResult& result) {
  constexpr std::array kNames = {"the trainer", "the CPU", "the storage"};
  return fmt::format("The bottleneck is {}, at {:.0f} samples/s with {} worker(s).",
                     kNames[static_cast<std::size_t>(result.bottleneck)], result.best->samples_per_second,
                     result.best->settings.num_workers);
}

std::vector<Snippet> snippets_of(const TuneResult& result) {
  const TuneSettings& settings = result.best->settings;
  const std::string keywords = options_of(settings, "{}={}");
  if (result.is_for_pytorch) return {{"Python", fmt::format("dlfeed.torch.DataLoader(dataset, {})", keywords)}};
  return {{"Python", fmt::format("dlfeed.Loader(dataset, {})", keywords)},
          {"C++", fmt::format("dlfeed::Loader loader(dataset, {{{}}});", options_of(settings, ".{} = {}"))}};
}

}  // namespace dlfeed::tuning
