// Two epochs of the usual training recipe: train DATASET

#include <dlfeed/dlfeed.h>

#include <iostream>

namespace T = dlfeed::transforms;

int main(int argc, char** argv) try {
  if (argc != 2) throw dlfeed::ArgumentError("usage: train DATASET");
  const dlfeed::Steps steps = {T::RandomResizedCrop(224), T::RandomHorizontalFlip(),
                               T::Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})};
  dlfeed::Loader loader(dlfeed::open(argv[1]),
                        {.batch_size = 64, .shuffle = true, .transforms = {{"image", steps}}, .pin_memory = true});

  for (int epoch = 0; epoch < 2; ++epoch) {
    std::size_t values = 0;
    for (const dlfeed::Batch& batch : loader) {
      // Your training step goes here. After queueing copies to the GPU, call batch.release_after(stream).
      values += batch["image"].as<float>().size();
    }
    std::cout << "epoch " << epoch << ": " << loader.size() << " batches, " << values << " floats\n";
  }
  std::cout << static_cast<int>(loader.stats().samples_per_second) << " images/s\n";
} catch (const dlfeed::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
