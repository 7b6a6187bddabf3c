#pragma once

#include <memory>

#include "dlfeed/loader.h"
#include "loader/calendar.h"
#include "samplers/schedule.h"

namespace dlfeed::detail {

/// A loader's options about order, as a schedule and draws for any position.
class Sampling {
 public:
  Sampling(std::uint64_t dataset_size, const LoaderOptions& options);

  std::unique_ptr<samplers::Schedule> schedule(const Position& position) const;
  std::uint64_t batches(const Position& position) const;
  std::uint64_t draw_key(const Position& position) const;

  const std::shared_ptr<Sampler>& sampler() const { return sampler_; }
  std::size_t batch_size() const { return batching_.batch_size; }
  /// No user's code runs, so it may be asked about an epoch that never comes.
  bool is_native() const { return sampler_ == nullptr; }
  /// Whether an evaluation would count some samples twice, unless it masks by `_valid`.
  bool pads_fixed_order() const;

 private:
  std::unique_ptr<Order> order(const Position& position) const;

  std::uint64_t dataset_size_;
  std::shared_ptr<Sampler> sampler_;
  bool shuffle_;
  std::uint64_t seed_;
  samplers::Batching batching_;
};

}  // namespace dlfeed::detail
