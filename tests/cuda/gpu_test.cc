#include "tests/cuda/gpu.h"

#include <numeric>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"

using namespace dlfeed;
using namespace std::chrono_literals;

TEST_CASE("on a real GPU, batches are pinned, and copies queued behind a slow kernel read the right ones") {
  if (!Gpu::exists()) {
    WARN("There is no GPU, so this test is skipped.");
    return;
  }
  constexpr std::size_t kSamples = 1 << 20;
  const Gpu gpu;
  CUstream stream = Gpu::make_stream();
  const CUdeviceptr all = Gpu::allocate(kSamples * sizeof(std::int64_t));

  Loader loader(numbers(kSamples), {.batch_size = 1 << 15, .num_workers = 4, .pin_memory = true});
  CUdeviceptr next = all;
  for (const Batch& batch : loader) {
    const std::span<std::byte> bytes = batch["x"].data();
    unsigned flags = 0;
    GPU_CALL(cuMemHostGetFlags, &flags, bytes.data());  // It fails for memory that is not pinned.
    CHECK((flags & CU_MEMHOSTALLOC_PORTABLE) != 0);
    // Workers fill several batches in this time, so without release_after they would overwrite this one.
    gpu.queue_kernel(50ms, stream);
    Gpu::queue_copy(bytes, next, stream);
    batch.release_after(stream);
    next += bytes.size();
  }
  CHECK(loader.stats().pinned);
  loader.close();

  Values copied(kSamples);
  Values expected(kSamples);
  std::iota(expected.begin(), expected.end(), 0);
  GPU_CALL(cuStreamSynchronize, stream);
  GPU_CALL(cuMemcpyDtoH, copied.data(), all, kSamples * sizeof(std::int64_t));
  CHECK((copied == expected));
}
