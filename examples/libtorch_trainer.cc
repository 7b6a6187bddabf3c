// Trains a small network with libtorch, on batches that it takes without a copy:
//   libtorch-trainer DATASET [EPOCHS] [--overfit]
// With --overfit it trains on one batch alone, whose loss must fall. With `stripes` for DATASET it trains on one of
// libtorch's own datasets.

#include <ATen/DLConvertor.h>
#include <dlfeed/dlfeed.h>
#include <torch/cuda.h>
#include <torch/nn/functional/loss.h>
#include <torch/nn/modules/conv.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adam.h>
#include <torch/utils.h>

#include <iostream>
#include <string>
#include <vector>

#include "libtorch_dataset.h"

namespace {

namespace T = dlfeed::transforms;

struct Network : torch::nn::Module {
  explicit Network(std::int64_t classes)
      : convolution(register_module("convolution", torch::nn::Conv2d(torch::nn::Conv2dOptions(3, 16, 5).stride(2)))),
        head(register_module("head", torch::nn::Linear(256, classes))) {}

  torch::Tensor forward(const torch::Tensor& images) {
    return head(torch::adaptive_avg_pool2d(convolution(images).relu(), {4, 4}).flatten(1));
  }

  torch::nn::Conv2d convolution;
  torch::nn::Linear head;
};

/// The tensor holds the batch's memory, so the loader does not reuse that while the tensor lives.
torch::Tensor share(const dlfeed::Tensor& tensor) { return at::fromDLPack(tensor.to_dlpack()); }

dlfeed::Loader loader_of_files(const std::string& path) {
  const dlfeed::Steps steps = {T::RandomResizedCrop(32, {.scale = {0.7, 1.0}}), T::Normalize({0.5}, {0.25})};
  return dlfeed::Loader(dlfeed::open(path),
                        {.batch_size = 64, .shuffle = true, .transforms = {{"image", steps}}, .pin_memory = true});
}

dlfeed::Loader loader_of_stripes() {
  return dlfeed::Loader(dlfeed::from_libtorch(Stripes()), {.batch_size = 64, .shuffle = true, .pin_memory = true});
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool overfits = std::erase(arguments, "--overfit") != 0;
  if (arguments.empty() || arguments.size() > 2)
    throw dlfeed::ArgumentError("usage: libtorch-trainer DATASET [EPOCHS] [--overfit]");
  const int epochs = arguments.size() == 2 ? std::stoi(arguments[1]) : 10;

  const bool has_stripes = arguments[0] == "stripes";
  dlfeed::Loader loader = has_stripes ? loader_of_stripes() : loader_of_files(arguments[0]);
  const dlfeed::Schema& schema = loader.dataset()->schema();
  const std::string image = has_stripes ? "data" : "image";
  const std::string label = has_stripes ? "target" : "label";

  torch::manual_seed(0);
  const torch::Device device = torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
  Network network(has_stripes ? Stripes::kClasses : std::ssize(schema.classes));
  network.to(device);
  torch::optim::Adam optimizer(network.parameters(), 3e-3);
  const auto train_on = [&](const dlfeed::Batch& batch) {
    // These copies to a GPU wait. After ones that do not, call batch.release_after(stream).
    const torch::Tensor images = share(batch[image]).to(device);
    const torch::Tensor loss =
        torch::nn::functional::cross_entropy(network.forward(images), share(batch[label]).to(device));
    optimizer.zero_grad();
    loss.backward();
    optimizer.step();
    return loss.item<double>();
  };

  const dlfeed::Batch first = *loader.begin();
  const bool is_shared = share(first[image]).data_ptr() == first[image].data().data();
  std::cout << "libtorch " << (is_shared ? "shares" : "copies") << " the batch's memory\n";
  for (int epoch = 0; epoch < epochs; ++epoch) {
    double loss = 0;
    if (overfits) {
      loss = train_on(first);
    } else {
      for (const dlfeed::Batch& batch : loader) loss += train_on(batch) / static_cast<double>(loader.size());
    }
    std::cout << "epoch " << epoch << ": loss " << loss << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
