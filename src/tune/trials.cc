#include "tune/trials.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/fail.h"
#include "core/handle.h"
#include "core/index.h"
#include "dlfeed/samplers.h"
#include "loader/loader_impl.h"
#include "tune/wording.h"

namespace dlfeed::tuning {
namespace {

using namespace std::chrono_literals;

constexpr double kTrialsInTime = 60;
constexpr std::size_t kFewestBatches = 2;

/// Hands the memory of one trial to the next. Touching or pinning new memory would take longer than a trial.
class Recycler final : public Allocator, public std::enable_shared_from_this<Recycler> {
 public:
  explicit Recycler(std::shared_ptr<Allocator> source) : source_(std::move(source)) {}

  bool pinned() const override { return source_->pinned(); }

  std::shared_ptr<std::byte> allocate(const AllocationContext& context) override {
    std::shared_ptr<std::byte> memory = take(context.bytes);
    if (!memory) {
      memory = source_->allocate(context);
      if (memory) std::fill_n(memory.get(), context.bytes, std::byte{0});
    }
    return {memory.get(), [self = shared_from_this(), memory, bytes = context.bytes](std::byte* /*address*/) {
              self->keep(bytes, memory);
            }};
  }

 private:
  std::shared_ptr<std::byte> take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = spare_.find(bytes);
    return found == spare_.end() ? nullptr : spare_.extract(found).mapped();
  }

  void keep(std::size_t bytes, std::shared_ptr<std::byte> memory) {
    // Batches whose rows vary seldom ask for the same size twice.
    constexpr std::size_t kMostSpare = 32;
    const std::lock_guard lock(mutex_);
    if (spare_.size() == kMostSpare) spare_.erase(spare_.begin());
    spare_.emplace(bytes, std::move(memory));
  }

  std::shared_ptr<Allocator> source_;
  std::mutex mutex_;  // Guards the spare memory.
  std::multimap<std::size_t, std::shared_ptr<std::byte>> spare_;
};

void close_impl(detail::LoaderImpl* impl) { impl->close(std::nullopt); }

Batch next_in_any_epoch(detail::LoaderImpl& impl, std::optional<std::uint64_t>& iteration) {
  std::optional<Batch> batch = impl.next(iteration);
  if (!batch) batch = impl.next(iteration = std::nullopt);
  if (!batch) fail<ArgumentError>("The loader gives no batch, so there is nothing to tune.");
  return std::move(*batch);
}

/// Behind a slow trainer the workers are still filling the queue, and would in the long run be idle for that time.
void add_difference(StageSeconds& sum, const Stats& after, const Stats& before) {
  const double delivered = std::min(static_cast<double>(after.samples - before.samples) /
                                        static_cast<double>(after.samples_made - before.samples_made),
                                    1.0);
  for (const auto stage : {&StageSeconds::storage, &StageSeconds::reading, &StageSeconds::steps,
                           &StageSeconds::callables, &StageSeconds::gil}) {
    sum.*stage += delivered * (after.seconds.*stage - before.seconds.*stage);
  }
  sum.idle += std::max(after.seconds.idle - before.seconds.idle, 0.0) +
              (1 - delivered) * (after.seconds.busy() - before.seconds.busy());
}

std::int64_t longer_side(const Batch& batch, const Schema& schema) {
  const auto field = std::ranges::find(schema.fields, Kind::kImage, &Field::kind);
  if (field == schema.fields.end() || !batch.contains(field->name)) return 0;
  const auto entry = std::ranges::find(batch, field->name, &Batch::Entry::name);
  std::int64_t side = 0;
  for (const Tensor& images : entry->tensor ? std::span(&*entry->tensor, 1) : std::span(entry->views)) {
    const Shape& shape = images.shape();
    if (shape.size() >= 3) side = std::max(side, *std::max_element(shape.begin() + 1, shape.end()));
  }
  return side;
}

}  // namespace

Trials::Trials(DatasetPtr dataset, LoaderOptions loader, const TuneOptions& options, const detail::Clock& clock)
    : dataset_(std::move(dataset)),
      loader_(std::move(loader)),
      options_(options),
      clock_(clock),
      is_cold_(options.cold) {
  if (!loader_.allocator)
    loader_.allocator = std::exchange(loader_.pin_memory, false) ? pinned_allocator() : plain_allocator();
  loader_.allocator = std::make_shared<Recycler>(loader_.allocator);
  loader_.trace.clear();
}

void Trials::report_progress(const TuneSettings& settings) const {
  if (options_.progress && !options_.progress({std::min(time_used(), 1.0), settings})) throw Stopped();
}

LoaderOptions Trials::options_for(const TuneSettings& settings) {
  LoaderOptions options = loader_;
  options.batch_size = settings.batch_size;
  options.num_workers = settings.num_workers;
  options.prefetch = settings.prefetch;
  options.io_depth = settings.io_depth;
  options.while_waiting = [this, settings] { report_progress(settings); };
  if (!options.sampler) {
    const RankOptions alone = {.seed = ++trials_, .rank = 0, .world_size = 1};
    options.sampler = std::make_shared<DistributedSampler>(
        dataset_, alone, DistributedOptions{.shuffle = std::exchange(options.shuffle, false)});
  }
  return options;
}

Stats Trials::run(Record& record) {
  Measurement& sum = record.measurement;
  const TuneSettings& settings = sum.settings;
  const auto impl =
      std::make_shared<detail::LoaderImpl>(dataset_, options_for(settings), detail::InternalOptions{is_cold_, &clock_});
  const Handle<detail::LoaderImpl, close_impl> closing(impl.get());
  std::optional<std::uint64_t> iteration;
  const Seconds least = options_.time / kTrialsInTime;

  // The warm-up takes batches with no steps in between, so that the timed ones are not prefetched already.
  const std::size_t prefetch = prefetch_of(settings);
  const detail::TimePoint opened = clock_.now();
  for (std::size_t taken = 0;
       taken == 0 || (taken < prefetch && clock_.now() - opened < least) || clock_.now() - opened < least / 8;
       ++taken) {
    side_in_batch_ = longer_side(next_in_any_epoch(*impl, iteration), dataset_->schema());
  }

  const Stats before = impl->stats();
  const detail::TimePoint start = clock_.now();
  detail::TimePoint now = start;
  detail::TimePoint reported;
  // Bytes that were read ahead during the warm-up must not count, unless the read-ahead has caught up with all batches
  // that it knows of: then the storage is not what limits the rate.
  bool has_caught_up = false;
  const auto fetched_share = [&](const Stats& stats) {
    if (before.io_depth == 0 || has_caught_up) return 1.0;
    return std::min(static_cast<double>(stats.samples_fetched - before.samples_fetched) /
                        static_cast<double>(stats.samples - before.samples),
                    1.0);
  };
  const auto uses_earlier_reads = [&] { return now - start < 5 * least && fetched_share(impl->stats()) < 0.8; };
  for (std::size_t batches = 0; batches < kFewestBatches || now - start < least || uses_earlier_reads(); ++batches) {
    for (const auto step_end = now + std::chrono::round<std::chrono::nanoseconds>(options_.step.value_or(Seconds(0)));
         now < step_end; now = clock_.now()) {
      report_progress(settings);
      clock_.sleep_for(std::min<Seconds>(step_end - clock_.now(), 50ms));
    }
    if (now - reported > 50ms) {
      report_progress(settings);
      reported = now;
    }
    has_caught_up = has_caught_up || !impl->is_reading_ahead();
    const detail::TimePoint asked = clock_.now();
    next_in_any_epoch(*impl, iteration);
    now = clock_.now();
    record.waits.emplace_back(now - asked);
  }
  const Stats after = impl->stats();
  impl->close(500ms);

  const Seconds length = (now - start) / std::max(fetched_share(after), 0.1);
  sum.seconds.storage += Seconds(length - (now - start)).count() * static_cast<double>(after.num_workers);
  record.length += length;
  sum.rates.push_back(static_cast<double>(after.samples - before.samples) / length.count());
  sum.samples += after.samples - before.samples;
  sum.bytes_read += after.bytes_read - before.bytes_read;
  sum.memory_bytes = std::max(sum.memory_bytes, after.memory_bytes);
  sum.requests = after.requests;
  // A trial is too short for the loader's own rate, which counts all that is read ahead.
  if (sum.requests)
    sum.requests->per_second = sum.rates.back() * static_cast<double>(sum.requests->count) /
                               static_cast<double>(std::max<std::uint64_t>(after.samples_fetched, 1));
  add_difference(sum.seconds, after, before);
  reads_in_flight_ = std::max(reads_in_flight_, after.io_depth);
  slow_share_ = after.slow_images.share;
  return after;
}

void Trials::prepare(const TuneSettings& settings) {
  Record probe = {{.settings = settings}};
  const Stats stats = run(probe);
  if (stats.cache) {
    keep_to_cached_samples(settings, probe.measurement.rates[0]);
  } else if (stats.seconds.storage > std::max(0.05 * stats.seconds.busy(), 0.005)) {
    is_cold_ = true;
  }
  reads_in_flight_ = 0;
}

/// Later epochs come from the cache, so the trials should too.
void Trials::keep_to_cached_samples(const TuneSettings& settings, double rate) {
  const auto count =
      std::min(std::max(static_cast<std::uint64_t>(rate * options_.time.count() / 10), 4 * settings.batch_size),
               dataset_->size());
  dataset_ = subset(dataset_, spread_over(dataset_->size(), count));
  loader_.shuffle = loader_.shuffle || std::exchange(loader_.sampler, nullptr) != nullptr;
  for ([[maybe_unused]] const Batch& batch : Loader(dataset_, options_for(settings))) report_progress(settings);
}

double Trials::measure(const TuneSettings& settings) {
  Record& record = log_.record_of(settings);
  run(record);
  return record.measurement.rates.back();
}

}  // namespace dlfeed::tuning
