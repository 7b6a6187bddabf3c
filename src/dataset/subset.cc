#include "core/checksum.h"
#include "dataset/view.h"

namespace dlfeed {
namespace {

class Subset final : public ViewOfOne {
 public:
  Subset(DatasetPtr whole, std::vector<std::uint64_t> indices)
      : ViewOfOne(std::move(whole)), indices_(std::move(indices)) {
    for (const std::uint64_t index : indices_) check_index(index, whole_->size());
  }

  std::uint64_t size() const override { return indices_.size(); }
  std::uint64_t fingerprint() const override {
    return checksum(std::as_bytes(std::span(indices_)), whole_->fingerprint());
  }

 private:
  Origin origin_of(std::uint64_t index) const override { return {*whole_, indices_[index]}; }

  std::vector<std::uint64_t> indices_;
};

}  // namespace

DatasetPtr subset(DatasetPtr dataset, std::vector<std::uint64_t> indices) {
  if (!dataset) fail<ArgumentError>("subset needs a dataset, but got null.");
  return std::make_shared<Subset>(std::move(dataset), std::move(indices));
}

}  // namespace dlfeed
