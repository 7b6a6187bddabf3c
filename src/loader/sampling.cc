#include "loader/sampling.h"

#include "core/fail.h"
#include "samplers/permutation.h"

namespace dlfeed::detail {

Sampling::Sampling(std::uint64_t dataset_size, const LoaderOptions& options)
    : dataset_size_(dataset_size),
      sampler_(options.sampler),
      shuffle_(options.shuffle),
      seed_(options.seed),
      batching_{options.batch_size, options.last_batch} {
  if (shuffle_ && sampler_)
    fail<ArgumentError>("Give `shuffle` or a `sampler`, not both: the sampler decides the order.");
}

std::unique_ptr<Order> Sampling::order(const Position& position) const {
  if (sampler_) return sampler_->order({position.epoch, position.pass});
  if (!shuffle_) return std::make_unique<samplers::Identity>(dataset_size_);
  return std::make_unique<samplers::Permutation>(dataset_size_, Rng{seed_, position.epoch, position.pass});
}

std::unique_ptr<samplers::Schedule> Sampling::schedule(const Position& position) const {
  return std::make_unique<samplers::Schedule>(order(position), batching_);
}

std::uint64_t Sampling::batches(const Position& position) const {
  return batching_.batches_in(order(position)->size());
}

std::uint64_t Sampling::draw_key(const Position& position) const {
  return Rng{seed_, position.epoch, position.pass}.next();
}

bool Sampling::pads_fixed_order() const {
  return !shuffle_ && !sampler_ && batching_.last_batch == LastBatch::kPad && dataset_size_ % batching_.batch_size != 0;
}

}  // namespace dlfeed::detail
