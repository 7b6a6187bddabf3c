#include "dlfeed/loader.h"

#include "core/fail.h"
#include "loader/feeder.h"

namespace dlfeed {

std::optional<Batch> Iteration::next() {
  if (ended_) return std::nullopt;
  std::optional<Batch> batch = feeder_->next(number_);
  if (!batch) ended_ = true;
  return batch;
}

std::optional<Batch> Iteration::peek() { return ended_ || !number_ ? std::nullopt : feeder_->peek(*number_); }

Loader::Loader(DatasetPtr dataset, const LoaderOptions& options)
    : feeder_(std::make_shared<detail::Feeder>(std::move(dataset), options)) {
  for (const std::string& warning : feeder_->warnings()) warn(warning);
}

Loader::~Loader() { close(); }

Loader& Loader::operator=(Loader&& other) noexcept {
  if (this != &other) {
    close();
    feeder_ = std::move(other.feeder_);
  }
  return *this;
}

std::uint64_t Loader::size() const { return feeder_->sampling().batches(); }

const DatasetPtr& Loader::dataset() const { return feeder_->dataset(); }

const std::shared_ptr<Sampler>& Loader::sampler() const { return feeder_->sampling().sampler(); }

std::size_t Loader::batch_size() const { return feeder_->sampling().batch_size(); }

std::uint64_t Loader::epoch() const { return feeder_->sampling().epoch(); }

void Loader::set_epoch(std::uint64_t epoch) { feeder_->sampling().set_epoch(epoch); }

std::string Loader::state_dict() const { return feeder_->sampling().save(); }

void Loader::load_state_dict(std::string_view state) { feeder_->sampling().load(state); }

Stats Loader::stats() const { return feeder_->stats(); }

void Loader::close(std::optional<Seconds> patience) {
  if (feeder_) feeder_->close(patience);
}

}  // namespace dlfeed
