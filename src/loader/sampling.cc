#include "loader/sampling.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "loader/pipeline_config.h"
#include "loader/state.h"
#include "samplers/rank_schedule.h"
#include "samplers/user_schedule.h"

namespace dlfeed::detail {
namespace {

using samplers::Position;

std::shared_ptr<samplers::ShardedSampler> sharded_for(const Dataset& dataset, const LoaderOptions& options) {
  if (!options.sampler) {
    return DistributedSampler(dataset, {.seed = options.seed, .rank = 0, .world_size = 1}, {.shuffle = options.shuffle})
        .sharded();
  }
  if (options.shuffle) fail<ArgumentError>("Give `shuffle` or a `sampler`, not both: the sampler decides the order.");
  std::shared_ptr<samplers::ShardedSampler> sharded = options.sampler->sharded();
  if (!sharded) return nullptr;
  const samplers::ShardedSampler::Traits& traits = sharded->traits();
  if (traits.samples != dataset.size()) {
    fail<ArgumentError>("The sampler is for {} samples, but the dataset has {}.", traits.samples, dataset.size());
  }
  if (options.batch_size % traits.batch_multiple != 0) {
    fail<ArgumentError>("batch_size is {}, but the sampler asks for a multiple of {}.", options.batch_size,
                        traits.batch_multiple);
  }
  return sharded;
}

}  // namespace

Sampling::Sampling(DatasetPtr dataset, const LoaderOptions& options)
    : dataset_(std::move(dataset)),
      sampler_(options.sampler),
      sharded_(sharded_for(*dataset_, options)),
      batching_{options.batch_size, options.last_batch},
      epochs_({.order_key = {.seed = sharded_ ? sharded_->options().seed : 0}, .seed = options.seed}),
      may_warn_of_padding_(sharded_ && !sharded_->traits().shuffles &&
                           std::ranges::count(options.fields, kValidField) == 0) {
  if (!sampler_) check_is_alone(stated_ranks().world_size);
}

// It runs again at each iteration, because a process group may be made after the loader.
void Sampling::check_is_alone(std::uint64_t ranks) {
  if (ranks == 1) return;
  const std::string message = fmt::format(
      "There are {0} ranks and no sampler, so each would see all the data. Pass sampler=DistributedSampler(dataset{1}) "
      "to share it out, or DistributedSampler(dataset{1}, rank=0, world_size=1) if each should.",
      ranks, sharded_->traits().shuffles ? "" : ", shuffle=False");
  if (sharded_->traits().shuffles) throw ArgumentError(message);
  if (std::exchange(may_warn_of_ranks_, false)) warn(message);
}

void Sampling::follow_sampler() {
  if (sharded_) {
    const samplers::ShardedSampler::EpochRequest last = sharded_->epoch_request();
    if (epoch_requests_seen_.exchange(last.count) != last.count) epochs_.set_epoch(last.epoch);
  } else if (const auto own = sampler_->epoch(); own && *own != epochs_.next().order_key.epoch) {
    epochs_.set_epoch(*own);
  }
}

samplers::EpochTracker::Start Sampling::begin_iteration() {
  if (!sampler_) check_is_alone(current_ranks().world_size);
  if (std::exchange(may_warn_of_padding_, false) && schedule(whole_pass())->pads()) {
    warn(
        R"(This loader repeats some samples as padding, so a metric would count them twice. Add "_valid" to `fields`, and mask by it.)");
  }
  follow_sampler();
  return epochs_.begin_iteration(ranks().world_size, batching_.batch_size,
                                 sharded_ ? sharded_->epoch_may_advance() : !sampler_->epoch());
}

std::unique_ptr<samplers::BatchSchedule> Sampling::schedule(const Position& position) const {
  if (sharded_) return std::make_unique<samplers::RankSchedule>(*sharded_, position, batching_);
  return std::make_unique<samplers::UserSchedule>(sampler_->order({position.order_key.epoch, position.pass}), position,
                                                  ranks(), batching_);
}

std::uint64_t Sampling::draw_key(const Position& position) {
  return Rng{position.seed, position.order_key.seed, position.order_key.epoch, position.pass}.next();
}

Position Sampling::whole_pass() {
  follow_sampler();
  const Position next = epochs_.next();
  return {.order_key = {next.order_key.seed, next.order_key.epoch, ranks().world_size, batching_.batch_size},
          .pass = next.pass};
}

std::uint64_t Sampling::batches() { return schedule(whole_pass())->batches(); }

std::uint64_t Sampling::epoch() {
  follow_sampler();
  return epochs_.next().order_key.epoch;
}

void Sampling::set_epoch(std::uint64_t epoch) {
  if (sampler_) sampler_->set_epoch(epoch);
  if (sharded_) epoch_requests_seen_ = sharded_->epoch_request().count;
  epochs_.set_epoch(epoch);
}

std::uint64_t Sampling::fingerprint() {
  if (fingerprint_ == 0) fingerprint_ = dataset_->fingerprint();
  return fingerprint_;
}

std::string Sampling::save() {
  follow_sampler();
  return to_json({dataset_->size(), fingerprint(), sampler_name(), epochs_.checkpoint(), ranks().rank});
}

void Sampling::load(std::string_view json) {
  State state = parse_state(json);
  Position& position = state.checkpoint.position;
  if (state.samples != dataset_->size() || state.fingerprint != fingerprint()) {
    fail<ArgumentError>(
        "The state is for another dataset: one of {} samples, and this has {}{}. To start its epoch afresh, call "
        "set_epoch({}) instead.",
        state.samples, dataset_->size(),
        state.samples == dataset_->size() ? " too, but others, or stored otherwise" : "", position.order_key.epoch);
  }
  if (state.sampler != sampler_name()) {
    fail<ArgumentError>("The state is for another sampler: {}, and this loader has {}.", state.sampler, sampler_name());
  }
  if (!sharded_) {
    const Ranks now = ranks();
    if (position.place != 0 && position.order_key.world_size != now.world_size) {
      fail<ArgumentError>(
          "The state is from the middle of a pass on {} rank(s), and there are {}. Only dlfeed's own samplers can "
          "resume on another number.",
          position.order_key.world_size, now.world_size);
    }
    if (state.rank != now.rank) position.delivered = 0;
    if (state.checkpoint.is_epoch_manual || sampler_->epoch()) sampler_->set_epoch(position.order_key.epoch);
  }
  follow_sampler();  // An earlier `set_epoch` must not undo the state.
  epochs_.restore(state.checkpoint, /*outlasts_set_epoch=*/true);
}

}  // namespace dlfeed::detail
