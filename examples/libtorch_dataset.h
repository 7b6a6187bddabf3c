#pragma once

#include <torch/data/datasets/base.h>

/// A dataset as libtorch's own loader takes it: grey images whose bright row tells their class.
class Stripes : public torch::data::datasets::Dataset<Stripes> {
 public:
  static constexpr std::int64_t kClasses = 8;

  torch::data::Example<> get(std::size_t index) override {
    const auto label = static_cast<std::int64_t>(index) % kClasses;
    const torch::Tensor image = torch::zeros({3, 32, 32});
    image.narrow(1, 4 * label, 4).fill_(1);
    return {image, torch::tensor(label)};
  }

  std::optional<std::size_t> size() const override { return 640; }
};
