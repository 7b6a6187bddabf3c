#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "dlfeed/loader.h"
#include "samplers/batch_schedule.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed::detail {

/// A loader's order and its position in it.
class Sampling {
 public:
  Sampling(DatasetPtr dataset, const LoaderOptions& options);

  /// Starts an iteration. The first call also warns of settings that are probably mistakes.
  samplers::EpochTracker::Start begin_iteration();
  samplers::EpochTracker& epochs() { return epochs_; }

  std::unique_ptr<samplers::BatchSchedule> schedule(const samplers::Position& position) const;
  static std::uint64_t draw_key(const samplers::Position& position);

  std::uint64_t batches();
  std::uint64_t epoch();
  void set_epoch(std::uint64_t epoch);

  std::string save();
  void load(std::string_view json);

  const std::shared_ptr<Sampler>& sampler() const { return sampler_; }
  std::size_t batch_size() const { return batching_.batch_size; }
  /// Whether the sampler is built in, so that asking it about an epoch that never comes has no side effect.
  bool is_repeatable() const { return sharded_ != nullptr; }
  std::optional<samplers::BlockShape> blocks() const { return sharded_ ? sharded_->traits().blocks : std::nullopt; }

 private:
  Ranks ranks() const { return sharded_ ? sharded_->ranks() : current_ranks(); }
  samplers::Position whole_pass();
  void follow_sampler();
  /// Refuses, or warns of, several ranks with no sampler, each of which would see all the data.
  void check_is_alone(std::uint64_t ranks);
  std::string sampler_name() const { return sharded_ ? sharded_->traits().identity : sampler_->name(); }
  std::uint64_t fingerprint();

  DatasetPtr dataset_;
  std::shared_ptr<Sampler> sampler_;
  /// Null for a user's sampler. With no sampler at all, it is one for a single rank.
  std::shared_ptr<samplers::ShardedSampler> sharded_;
  samplers::Batching batching_;
  samplers::EpochTracker epochs_;
  std::atomic<std::uint64_t> epoch_requests_seen_ = 0;
  std::atomic<std::uint64_t> fingerprint_ = 0;  // 0 until it is needed.
  bool may_warn_of_ranks_ = true;
  bool may_warn_of_padding_;
};

}  // namespace dlfeed::detail
