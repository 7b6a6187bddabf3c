#include <numeric>

#include "tests/cuda/fake_driver.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/environment.h"

using namespace dlfeed;

namespace {

void check_driver_was_used_well() {
  for (const std::string& misuse : fake::misuses()) FAIL_CHECK(misuse);
  CHECK(fake::resources_held() == 0);
}

int device_of_first_batch(const std::shared_ptr<Allocator>& allocator) {
  Loader loader(numbers(4),
                {.sampler = std::make_shared<DistributedSampler>(4), .num_workers = 1, .allocator = allocator});
  return fake::device_of((*loader.begin())["x"].data().data());
}

/// Queues a copy of each batch and drops it at once. The GPU is as slow as can be: it runs only when it is waited for.
std::string copy_an_epoch(CUstream stream) {
  Loader loader(numbers(200), {.batch_size = 2, .num_workers = 2, .prefetch = 2, .pin_memory = true});
  for (const Batch& batch : loader) {
    fake::queue_copy(stream, batch["x"].data().data(), batch["x"].data().size());
    batch.release_after(stream);
  }
  loader.close();
  return fake::run(stream);
}

}  // namespace

TEST_CASE("every tensor is pinned, from a pool, and outlives its loader") {
  const std::size_t before = fake::blocks_ever_pinned();
  Batch last;
  {
    Loader loader(numbers(300), {.batch_size = 3, .fields = {"x", "_valid"}, .num_workers = 2, .pin_memory = true});
    for (const Batch& batch : loader) {
      for (const Batch::Entry& entry : last = batch) REQUIRE(fake::device_of(entry.tensor->data().data()) == 0);
    }
    CHECK(loader.stats().pinned);
  }
  CHECK(fake::blocks_ever_pinned() - before <= 7);  // Five for `x`, and two for `_valid`, which is made at delivery.
  CHECK(values_of(last) == Values{297, 298, 299});
  last = {};
  check_driver_was_used_well();
}

TEST_CASE("pinning uses the device asked for, else the thread's, else the local rank's") {
  const Environment rank = {{"RANK", "3"}, {"WORLD_SIZE", "4"}, {"LOCAL_RANK", "3"}};
  CHECK(device_of_first_batch(pinned_allocator()) == 1);
  CHECK(device_of_first_batch(pinned_allocator(0)) == 0);
  CHECK(has(message_of<Error>([] { device_of_first_batch(pinned_allocator(2)); }), "Cannot use GPU 2 of 2"));

  CUdevice device = 0;
  CUcontext context = nullptr;
  REQUIRE((cuDeviceGet(&device, 0) == 0 && cuDevicePrimaryCtxRetain(&context, device) == 0 &&
           cuCtxPushCurrent(context) == 0));
  CHECK(device_of_first_batch(pinned_allocator()) == 0);
  CHECK(device_of_first_batch(pinned_allocator(1)) == 1);
  CUcontext still_current = nullptr;
  REQUIRE((cuCtxPopCurrent(&still_current) == 0 && cuDevicePrimaryCtxRelease(device) == 0));
  CHECK(still_current == context);
  check_driver_was_used_well();
}

TEST_CASE("after release_after, memory is neither reused nor freed before the copy, and stays bounded") {
  Values expected(200);
  std::iota(expected.begin(), expected.end(), 0);
  const std::size_t before = fake::blocks_ever_pinned();
  // On another device than the one that pins, too.
  CHECK((copy_an_epoch(fake::make_stream(GENERATE(0, 1))) == text_of(std::as_bytes(std::span(expected)))));
  CHECK(fake::blocks_ever_pinned() - before <= 6);  // Two in preparation, the trainer's, and three that wait.
  check_driver_was_used_well();
}

TEST_CASE("running out of pinned memory is an error that says what to do") {
  fake::run_out_of_memory(true);
  CHECK(has(message_of<Error>([] { device_of_first_batch(pinned_allocator()); }),
            "keep fewer batches): out of memory (CUDA error 2)"));
  fake::run_out_of_memory(false);
  check_driver_was_used_well();
}

// The driver is loaded once for each process, so this runs in one of its own.
TEST_CASE("with no GPU, pin_memory gives ordinary memory and says so", "[.][without-gpu]") {
  const Environment no_gpu = {{"FAKE_CUDA_DEVICES", "0"}};
  Loader loader(numbers(2), {.batch_size = 2, .pin_memory = true});
  const Batch batch = *loader.begin();
  batch.release_after(nullptr);
  CHECK(values_of(batch) == Values{0, 1});
  CHECK_FALSE(loader.stats().pinned);
  CHECK(fake::blocks_ever_pinned() == 0);
  check_driver_was_used_well();
}
