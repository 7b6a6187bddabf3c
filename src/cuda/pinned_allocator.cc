#include <mutex>

#include "core/fail.h"
#include "core/ranks.h"
#include "cuda/driver.h"
#include "dlfeed/allocator.h"

namespace dlfeed {
namespace cuda {
namespace {

/// The context that the CUDA runtime, and so every framework, uses for a device.
class PrimaryContext {
 public:
  explicit PrimaryContext(int device) : device_(device) {
    driver()->check(driver()->cuDevicePrimaryCtxRetain(&context_, device), "use the GPU to pin memory");
  }
  ~PrimaryContext() { driver()->cuDevicePrimaryCtxRelease(device_); }
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;

  CUctx_st* get() const { return context_; }

 private:
  int device_;
  CUctx_st* context_ = nullptr;
};

class PinnedAllocator final : public Allocator {
 public:
  explicit PinnedAllocator(std::optional<int> ordinal) : ordinal_(ordinal) {}

  std::shared_ptr<std::byte> allocate(const AllocationContext& request) override {
    if (driver() == nullptr) return plain_allocator()->allocate(request);
    const std::shared_ptr<PrimaryContext> context = own_context();
    const CurrentContext current(context->get());
    void* memory = nullptr;
    driver()->check(driver()->cuMemHostAlloc(&memory, request.bytes, kHostAllocPortable),
                    fmt::format("pin {} bytes (lower prefetch or batch_size, or keep fewer batches)", request.bytes));
    return {static_cast<std::byte*>(memory), [context](std::byte* pinned) {
              const CurrentContext freeing(context->get());
              driver()->cuMemFreeHost(pinned);
            }};
  }

  bool pinned() const override { return driver() != nullptr; }

 private:
  // Chosen at the first batch, by when a trainer has set its device. A context on another rank's GPU would take
  // hundreds of megabytes there.
  std::shared_ptr<PrimaryContext> own_context() {
    const std::lock_guard lock(mutex_);
    if (context_) return context_;
    const Driver& cuda = *driver();
    int device = 0;
    if (ordinal_ || cuda.cuCtxGetDevice(&device) != kSuccess) {
      const int ordinal =
          ordinal_ ? *ordinal_ : static_cast<int>(local_ranks().rank % static_cast<unsigned>(cuda.devices));
      cuda.check(cuda.cuDeviceGet(&device, ordinal), fmt::format("use GPU {} of {}", ordinal, cuda.devices));
    }
    return context_ = std::make_shared<PrimaryContext>(device);
  }

  std::optional<int> ordinal_;
  std::mutex mutex_;  // Guards `context_`: loaders on several threads may share an allocator.
  std::shared_ptr<PrimaryContext> context_;
};

}  // namespace
}  // namespace cuda

std::shared_ptr<Allocator> pinned_allocator(std::optional<int> device) {
  return std::make_shared<cuda::PinnedAllocator>(device);
}

}  // namespace dlfeed
