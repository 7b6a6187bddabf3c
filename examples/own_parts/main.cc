// Each part that you can bring yourself, with a header for each: own-parts NEW_FOLDER

#include <dlfeed/dlfeed.h>

#include <iostream>

#include "allocator.h"
#include "dataset.h"
#include "file_system.h"
#include "map.h"
#include "sampler.h"
#include "transform.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw dlfeed::ArgumentError("usage: own-parts NEW_FOLDER");
  const std::filesystem::path folder = argv[1];
  dlfeed::convert(*sine_waves(100), folder / "waves.lmdb");
  const dlfeed::DatasetPtr dataset =
      dlfeed::open("vault://waves.lmdb", {.filesystem = std::make_shared<Vault>(folder)});

  const auto memory = std::make_shared<SharedMemory>();
  dlfeed::Loader loader(dataset, {.batch_size = 10,
                                  .sampler = std::make_shared<Curriculum>(dataset->size(), 50),
                                  .transforms = {{"wave", {RandomGain(2)}}},
                                  .map = measure_peak,
                                  .allocator = memory,
                                  .collate = loudest_peak});
  for (int epoch = 0; epoch < 2; ++epoch) {
    std::size_t waves = 0;
    float loudest = 0;
    for (const dlfeed::Batch& batch : loader) {
      waves += batch.rows();
      loudest = std::max(loudest, std::any_cast<float>(batch.collated()));
    }
    std::cout << "epoch " << epoch << ": " << waves << " waves, with peaks up to " << loudest << '\n';
  }
  std::cout << loader.stats().skipped << " silent waves were replaced, in " << memory->bytes_allocated
            << " bytes of shared memory\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
