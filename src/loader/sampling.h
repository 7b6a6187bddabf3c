#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "dlfeed/loader.h"
#include "samplers/dealer.h"

namespace dlfeed::detail {

/// A loader's order and its position in it.
class Sampling {
 public:
  Sampling(DatasetPtr dataset, const LoaderOptions& options);

  /// Also warns, once, of what is probably a mistake.
  samplers::Calendar::Start begin_iteration();
  samplers::Calendar& calendar() { return calendar_; }

  std::unique_ptr<samplers::Schedule> schedule(const samplers::Position& position) const;
  static std::uint64_t draw_key(const samplers::Position& position);

  std::uint64_t batches();
  std::uint64_t epoch();
  void set_epoch(std::uint64_t epoch);

  std::string save();
  void load(std::string_view json);

  const std::shared_ptr<Sampler>& sampler() const { return sampler_; }
  std::size_t batch_size() const { return batching_.batch_size; }
  /// No user's code runs, so it may be asked about an epoch that never comes.
  bool is_native() const { return dealer_ != nullptr; }

 private:
  Ranks ranks() const { return dealer_ ? dealer_->ranks() : current_ranks(); }
  samplers::Position whole_pass();
  void follow_sampler();
  /// For a loader with no sampler, whose ranks would each see all the data.
  void check_is_alone(std::uint64_t ranks);
  std::string sampler_name() const { return dealer_ ? dealer_->traits().identity : sampler_->name(); }
  std::uint64_t fingerprint();

  DatasetPtr dataset_;
  std::shared_ptr<Sampler> sampler_;
  /// Null for a user's sampler. With no sampler at all, it deals everything to one rank.
  std::shared_ptr<samplers::Dealer> dealer_;
  samplers::Batching batching_;
  samplers::Calendar calendar_;
  std::atomic<std::uint64_t> announcements_seen_ = 0;
  std::atomic<std::uint64_t> fingerprint_ = 0;  // 0 until it is needed.
  bool may_warn_of_ranks_ = true;
  bool may_warn_of_padding_;
};

}  // namespace dlfeed::detail
