#include "dlfeed/loader.h"

#include "core/fail.h"
#include "loader/loader_impl.h"

namespace dlfeed {

std::optional<Batch> Iteration::next() {
  if (ended_) return std::nullopt;
  std::optional<Batch> batch = impl_->next(number_, first_batch_);
  if (!batch) ended_ = true;
  return batch;
}

std::optional<Batch> Iteration::peek() { return ended_ || !number_ ? std::nullopt : impl_->peek(*number_); }

Loader::Loader(DatasetPtr dataset, const LoaderOptions& options)
    : impl_(std::make_shared<detail::LoaderImpl>(std::move(dataset), options)) {
  for (const std::string& warning : impl_->warnings()) warn(warning);
}

Loader::~Loader() { close(); }

Loader& Loader::operator=(Loader&& other) noexcept {
  if (this != &other) {
    close();
    impl_ = std::move(other.impl_);
  }
  return *this;
}

std::uint64_t Loader::size() const { return impl_->sampling().batches(); }

const DatasetPtr& Loader::dataset() const { return impl_->dataset(); }

const std::shared_ptr<Sampler>& Loader::sampler() const { return impl_->sampling().sampler(); }

std::size_t Loader::batch_size() const { return impl_->sampling().batch_size(); }

std::uint64_t Loader::epoch() const { return impl_->sampling().epoch(); }

void Loader::set_epoch(std::uint64_t epoch) { impl_->sampling().set_epoch(epoch); }

std::string Loader::state_dict() const { return impl_->sampling().save(); }

void Loader::load_state_dict(std::string_view state) { impl_->sampling().load(state); }

Stats Loader::stats() const { return impl_->stats(); }

void Loader::close(std::optional<Seconds> patience) {
  if (impl_) impl_->close(patience);
}

}  // namespace dlfeed
