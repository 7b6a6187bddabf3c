#include "tune/advice.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/text.h"
#include "loader/request_advice.h"

namespace dlfeed::tuning {
namespace {

constexpr double kWorthSaying = 1.15;

class Adviser {
 public:
  explicit Adviser(const TuneResult& result)
      : result_(result),
        best_(*result.best),
        seconds_(best_.seconds),
        rate_(best_.samples_per_second),
        cpus_(static_cast<double>(result.cpus)),
        wanted_(result.step ? static_cast<double>(best_.settings.batch_size) / result.step->count()
                            : std::numeric_limits<double>::infinity()) {}

  void on_trainer() {
    const double most = rate_with(seconds_.busy());
    advice_.push_back(
        {"trainer",
         fmt::format("The trainer waits for data {:.0f}% of the time, so the loader is not what holds it back. On {} "
                     "CPU(s) it could give at most {:.0f} samples/s, and the trainer takes {:.0f}.",
                     100 * best_.wait_fraction, result_.cpus, most, wanted_)});
  }

  void on_storage() {
    const double bytes = static_cast<double>(best_.bytes_read) / static_cast<double>(best_.samples);
    add_bound(
        "cache", rate_with(seconds_.busy() - seconds_.storage),
        fmt::format("Keep a copy on a local disk, with dlfeed.open(..., cache_dir=FOLDER). The storage gives {}/s. "
                    "From the second epoch on:",
                    size_text(static_cast<std::uint64_t>(bytes * rate_))));
  }

  /// Fewer requests are worth having even where they would not raise the rate.
  void on_requests(const RequestStats& requests) {
    const double gain = is_storage() ? std::min(rate_with(seconds_.busy() - seconds_.storage), wanted_) / rate_ : 1;
    const std::string bound =
        gain < kWorthSaying ? "" : fmt::format(" That gives at most about {:.1f}x, as an upper bound.", gain);
    if (requests.advised_cache_size) advice_.push_back({"cache", detail::advice_on_cache(requests) + bound, gain});
    if (requests.advised_block_size) advice_.push_back({"blocks", detail::advice_on_blocks(requests) + bound, gain});
  }

  void on_shrinking(const Shrinking& trial) {
    add_trial("max-side", trial, rate_ * trial.fewer_bytes,
              fmt::format("Store smaller images, with dl-convert --max-side {}. They have {:.0f}% of the bytes, and "
                          "small crops lose detail.{}",
                          trial.max_side, 100 / trial.fewer_bytes, trial.caveat));
  }

  void on_repacking(const ConversionTrial& trial) {
    add_trial("repack", trial, rate_ * trial.fewer_bytes,
              fmt::format("Store the same pixels in a faster form, with dl-convert --repack. Slow kinds of image take "
                          "{:.0f}% of the work now, and repacked ones have {:.0f}% of the bytes.",
                          100 * trial.slow_share, 100 / trial.fewer_bytes));
  }

  void on_chunks(const Blocks& blocks, const std::optional<ConversionTrial>& trial) {
    const auto samples = static_cast<double>(blocks.samples);
    const std::string text = fmt::format(
        "Reading one sample unpacks {}. Shuffle it with dlfeed.BlockSampler, or rewrite it with dl-convert SOURCE "
        "NEW.h5.",
        blocks.samples);
    if (trial) return add_trial("chunks", *trial, rate_ * samples, text);
    const double saved = (seconds_.reading + seconds_.storage) * (1 - 1 / samples);
    add_bound("chunks", rate_ * seconds_.busy() / (seconds_.busy() - saved), text + " That gives:");
  }

  void on_python() {
    const double python = seconds_.callables + seconds_.gil;
    if (python < (1 - 1 / kWorthSaying) * seconds_.busy()) return;
    // Where it is nearly all of the work, the rate without it means nothing.
    if (result_.is_for_pytorch && python > 0.9 * seconds_.busy()) return;
    if (result_.is_for_pytorch) {
      return add_bound("python", rate_with(seconds_.busy() - python),
                       fmt::format("The dataset's own code takes {:.0f}% of the workers' time. Do some of it once "
                                   "beforehand, or on the GPU. Without it:",
                                   100 * python / seconds_.busy()));
    }
    // The best settings may have one worker just because a second would only wait.
    const double waiting = gil_share(std::ranges::max(result_.results, {}, gil_share));
    const std::string gil =
        waiting > 0.1
            ? fmt::format(" It holds the GIL, for which more workers only queue, up to {:.0f}% of their time.",
                          100 * waiting)
            : "";
    add_bound(
        "python", rate_with(seconds_.busy() - python - seconds_.storage),
        fmt::format("A Python step or map takes {:.0f}% of the workers' time.{} Use dlfeed's own steps, or do it on "
                    "the GPU. Without it:",
                    100 * python / seconds_.busy(), gil));
  }

  void on_cores() {
    const auto workers = static_cast<double>(std::max<std::size_t>(best_.settings.num_workers, 1));
    // Worker processes do not share a GIL.
    const bool is_held_by_gil = !result_.is_for_pytorch && seconds_.callables + seconds_.gil > 0.5 * seconds_.busy();
    if (is_held_by_gil || seconds_.idle > 0.25 * seconds_.busy()) return;
    const bool tried_all = std::ranges::any_of(
        result_.results, [&](const Measurement& each) { return each.settings.num_workers >= result_.cpus; });
    if (!tried_all)
      return add_bound("workers", rate_ * cpus_ / workers,
                       fmt::format("Use all {} CPUs that this rank has, with as many workers:", result_.cpus));
    if (workers < 0.75 * cpus_) return;
    const double cores = result_.step ? std::ceil(cpus_ * wanted_ / rate_) : 2 * cpus_;
    add_bound("cores", rate_ * cores / cpus_,
              fmt::format("Give this rank more cores: each of its {} makes {:.0f} samples/s. With {:.0f}:",
                          result_.cpus, rate_ / cpus_, cores));
  }

  std::vector<Advice> sorted() && {
    std::ranges::stable_sort(advice_, std::greater<>(), &Advice::gain);
    return std::move(advice_);
  }

 private:
  static double gil_share(const Measurement& each) { return each.seconds.gil / std::max(each.seconds.busy(), 1e-9); }
  bool is_storage() const { return result_.bottleneck == Bottleneck::kStorage; }

  /// On all CPUs, if the measured samples took that much work. Workers beyond the CPUs count time in which they do not
  /// run.
  double rate_with(double work) const {
    return std::max(cpus_, is_storage() ? 0.0 : static_cast<double>(best_.settings.num_workers)) *
           static_cast<double>(best_.samples) / std::max(work, 1e-9);
  }

  /// The trial ran on a local disk. So where the storage is the limit, it gives only a bound, and `storage_rate` is
  /// another.
  void add_trial(const char* kind, const ConversionTrial& trial, double storage_rate, const std::string& text) {
    if (is_storage()) return add_bound(kind, std::min(trial.samples_per_second, storage_rate), text + " That gives:");
    add({kind, fmt::format("{} Tried on {} converted samples:", text, trial.samples), trial.faster, true});
  }

  void add_bound(const char* kind, double rate, const std::string& text) { add({kind, text, rate / rate_}); }

  /// Ends the text with the gain, if that is worth saying.
  void add(Advice advice) {
    const bool feeds_trainer = advice.gain * rate_ >= wanted_;
    if (feeds_trainer) advice.gain = wanted_ / rate_;
    if (advice.gain < kWorthSaying && !feeds_trainer) return;
    advice.text += fmt::format(" {}{:.1f}x, or {:.0f} samples/s{}{}.", advice.is_measured ? "" : "at most about ",
                               advice.gain, advice.gain * rate_, advice.is_measured ? "" : ", as an upper bound",
                               feeds_trainer ? ", which is all that the trainer takes" : "");
    advice_.push_back(std::move(advice));
  }

  const TuneResult& result_;
  const Measurement& best_;
  const StageSeconds& seconds_;
  double rate_;
  double cpus_;
  double wanted_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> advise(const TuneResult& result, const Blocks& blocks, const Conversions& conversions) {
  Adviser adviser(result);
  if (result.best->requests) adviser.on_requests(*result.best->requests);
  if (result.bottleneck == Bottleneck::kTrainer) {
    adviser.on_trainer();
    return std::move(adviser).sorted();
  }
  if (blocks.most_at_once) adviser.on_chunks(blocks, conversions.rechunking);
  if (conversions.shrinking) adviser.on_shrinking(*conversions.shrinking);
  if (conversions.repacking) adviser.on_repacking(*conversions.repacking);
  if (result.bottleneck == Bottleneck::kStorage) {
    if (!result.best->requests) adviser.on_storage();
  } else {
    adviser.on_python();
    adviser.on_cores();
  }
  return std::move(adviser).sorted();
}

}  // namespace dlfeed::tuning
