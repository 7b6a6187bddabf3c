#include <algorithm>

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

  /// A sequence may lack some of its samples.
  std::vector<std::uint64_t> sequence_ends() const override {
    const std::vector<std::uint64_t> of_whole = whole_->sequence_ends();
    const auto sequence_of = [&](std::uint64_t index) { return std::ranges::upper_bound(of_whole, indices_[index]); };
    std::vector<std::uint64_t> ends;
    for (std::uint64_t end = 1; end <= size(); ++end) {
      if (end == size() || sequence_of(end) != sequence_of(end - 1)) ends.push_back(end);
    }
    return ends;
  }

 private:
  Origin origin_of(std::uint64_t index) const override { return {*whole_, indices_[index]}; }

  std::uint64_t neighbours_from(std::uint64_t index, std::uint64_t most) const override {
    std::uint64_t count = 1;
    while (count < most && indices_[index + count] == indices_[index] + count) ++count;
    return count;
  }

  std::vector<std::uint64_t> indices_;
};

}  // namespace

DatasetPtr subset(DatasetPtr dataset, std::vector<std::uint64_t> indices) {
  if (!dataset) fail<ArgumentError>("subset needs a dataset, but got null.");
  return std::make_shared<Subset>(std::move(dataset), std::move(indices));
}

}  // namespace dlfeed
