#include "loader/sampling.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "loader/recipe.h"
#include "loader/state.h"
#include "samplers/foreign_schedule.h"

namespace dlfeed::detail {
namespace {

using samplers::Position;

std::shared_ptr<samplers::Dealer> dealer_for(const Dataset& dataset, const LoaderOptions& options) {
  if (!options.sampler) {
    return DistributedSampler(dataset, {.seed = options.seed, .rank = 0, .world_size = 1}, {.shuffle = options.shuffle})
        .dealer();
  }
  if (options.shuffle) fail<ArgumentError>("Give `shuffle` or a `sampler`, not both: the sampler decides the order.");
  const auto* ours = dynamic_cast<const RankSampler*>(options.sampler.get());
  if (ours == nullptr) return nullptr;
  const samplers::Shuffler::Traits& traits = ours->dealer()->traits();
  if (traits.samples != dataset.size()) {
    fail<ArgumentError>("The sampler is for {} samples, but the dataset has {}.", traits.samples, dataset.size());
  }
  if (options.batch_size % traits.batch_multiple != 0) {
    fail<ArgumentError>("batch_size is {}, but the sampler asks for a multiple of {}.", options.batch_size,
                        traits.batch_multiple);
  }
  return ours->dealer();
}

}  // namespace

Sampling::Sampling(DatasetPtr dataset, const LoaderOptions& options)
    : dataset_(std::move(dataset)),
      sampler_(options.sampler),
      dealer_(dealer_for(*dataset_, options)),
      batching_{options.batch_size, options.last_batch},
      calendar_({.deal = {.seed = dealer_ ? dealer_->options().seed : 0}, .seed = options.seed}),
      may_warn_of_padding_(dealer_ && !dealer_->traits().shuffles &&
                           std::ranges::count(options.fields, kValidField) == 0) {
  if (!sampler_) check_is_alone(stated_ranks().world_size);
}

// It runs again at each iteration, because a process group may be made after the loader.
void Sampling::check_is_alone(std::uint64_t ranks) {
  if (ranks == 1) return;
  const std::string message = fmt::format(
      "There are {0} ranks and no sampler, so each would see all the data. Pass sampler=DistributedSampler(dataset{1}) "
      "to share it out, or DistributedSampler(dataset{1}, rank=0, world_size=1) if each should.",
      ranks, dealer_->traits().shuffles ? "" : ", shuffle=False");
  if (dealer_->traits().shuffles) throw ArgumentError(message);
  if (std::exchange(may_warn_of_ranks_, false)) warn(message);
}

void Sampling::follow_sampler() {
  if (dealer_) {
    const samplers::Dealer::Announcement last = dealer_->announcement();
    if (announcements_seen_.exchange(last.count) != last.count) calendar_.set_epoch(last.epoch);
  } else if (const auto own = sampler_->epoch(); own && *own != calendar_.next().deal.epoch) {
    calendar_.set_epoch(*own);
  }
}

samplers::Calendar::Start Sampling::begin_iteration() {
  if (!sampler_) check_is_alone(current_ranks().world_size);
  if (std::exchange(may_warn_of_padding_, false) && schedule(whole_pass())->pads()) {
    warn(
        R"(This loader repeats some samples as padding, so a metric would count them twice. Add "_valid" to `fields`, and mask by it.)");
  }
  follow_sampler();
  return calendar_.begin_iteration(ranks().world_size, batching_.batch_size,
                                   dealer_ ? dealer_->epoch_may_advance() : !sampler_->epoch());
}

std::unique_ptr<samplers::Schedule> Sampling::schedule(const Position& position) const {
  if (dealer_) return dealer_->hand(position).batches(batching_);
  return std::make_unique<samplers::ForeignSchedule>(sampler_->order({position.deal.epoch, position.pass}), position,
                                                     ranks(), batching_);
}

std::uint64_t Sampling::draw_key(const Position& position) {
  return Rng{position.seed, position.deal.seed, position.deal.epoch, position.pass}.next();
}

Position Sampling::whole_pass() {
  follow_sampler();
  const Position next = calendar_.next();
  return {.deal = {next.deal.seed, next.deal.epoch, ranks().world_size, batching_.batch_size}, .pass = next.pass};
}

std::uint64_t Sampling::batches() { return schedule(whole_pass())->batches(); }

std::uint64_t Sampling::epoch() {
  follow_sampler();
  return calendar_.next().deal.epoch;
}

void Sampling::set_epoch(std::uint64_t epoch) {
  if (sampler_) sampler_->set_epoch(epoch);
  if (dealer_) announcements_seen_ = dealer_->announcement().count;
  calendar_.set_epoch(epoch);
}

std::uint64_t Sampling::fingerprint() {
  if (fingerprint_ == 0) fingerprint_ = dataset_->fingerprint();
  return fingerprint_;
}

std::string Sampling::save() {
  follow_sampler();
  return to_json({dataset_->size(), fingerprint(), sampler_name(), calendar_.bookmark(), ranks().rank});
}

void Sampling::load(std::string_view json) {
  State state = parse_state(json);
  Position& position = state.bookmark.position;
  if (state.samples != dataset_->size() || state.fingerprint != fingerprint()) {
    fail<ArgumentError>(
        "The state is for another dataset: one of {} samples, and this has {}{}. To start its epoch afresh, call "
        "set_epoch({}) instead.",
        state.samples, dataset_->size(),
        state.samples == dataset_->size() ? " too, but others, or stored otherwise" : "", position.deal.epoch);
  }
  if (state.sampler != sampler_name()) {
    fail<ArgumentError>("The state is for another sampler: {}, and this loader has {}.", state.sampler, sampler_name());
  }
  if (!dealer_) {
    const Ranks now = ranks();
    if (position.place != 0 && position.deal.world_size != now.world_size) {
      fail<ArgumentError>(
          "The state is from the middle of a pass on {} rank(s), and there are {}. Only dlfeed's own samplers can "
          "resume on another number.",
          position.deal.world_size, now.world_size);
    }
    if (state.rank != now.rank) position.delivered = 0;
    if (state.bookmark.is_set_by_hand || sampler_->epoch()) sampler_->set_epoch(position.deal.epoch);
  }
  follow_sampler();  // An earlier `set_epoch` must not undo the state.
  calendar_.restore(state.bookmark, /*outlasts_set_epoch=*/true);
}

}  // namespace dlfeed::detail
