#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

std::atomic<std::uint64_t> allocations = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes + 1)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

TEST_CASE("the training recipe allocates for batches, and not for samples") {
  const TemporaryFolder folder;
  DatasetPtr dataset = write_photos(folder / "a.lmdb", 1000);
  if (GENERATE(false, true)) {
    Scratch scratch;
    Rng rng{0};
    const std::string jpeg(text_of(image::encode_jpeg(noise(50, 3, rng, scratch), 80, 1, scratch)));
    for (int i = 0; i < 1000; ++i) {
      write_file(folder / ("photos/a class with a long name/" + std::to_string(i) + ".jpg"), jpeg);
    }
    dataset = open(folder / "photos");
  }
  Loader loader(dataset,
                {.batch_size = 500, .shuffle = true, .transforms = {{"image", training_steps(16)}}, .num_workers = 2});
  for (int epoch = 0; epoch < 3; ++epoch) values_of(loader, "label");
  const std::uint64_t before = allocations;
  CHECK(values_of(loader, "label").size() == 1000);
  CHECK(allocations - before < 100);
}

TEST_CASE("opening reads a few pages, however many samples there are") {
  const TemporaryFolder folder;
  Writer writer(folder / "a.lmdb");
  Scratch scratch;
  for (std::int64_t i = 0; i < 1'000'000; ++i, scratch.reset()) writer.write({{"x", Value::scalar(i, scratch)}});
  writer.commit();
  if (GENERATE(false, true)) std::filesystem::remove(folder / "a.lmdb/offsets.v1");

  const std::uint64_t before = bytes_read_so_far();
  const DatasetPtr dataset = open(folder / "a.lmdb");
  CHECK(dataset->at(777'777, scratch)["x"].as<std::int64_t>()[0] == 777'777);
  CHECK(bytes_read_so_far() - before < 100'000);
}
