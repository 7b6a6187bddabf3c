#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>

#include "cuda/driver.h"

#define GPU_QUOTE(name) #name
/// Calls the real driver, which is looked up at run time so that the program also starts where there is none.
#define GPU_CALL(name, ...) Gpu::call<decltype(&(name))>(GPU_QUOTE(name), __VA_ARGS__)

/// What the GPU test and benchmark need of a trainer: a context, streams, memory, and a kernel that takes a given time.
/// All of it is left to the end of the process.
class Gpu {
 public:
  static bool exists() { return dlfeed::cuda::driver() != nullptr; }

  template <typename Function, typename... Arguments>
  static void call(const char* symbol, Arguments... arguments) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    const auto function = reinterpret_cast<Function>(dlsym(library, symbol));
    const int result = function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
    if (result != CUDA_SUCCESS) {
      throw std::runtime_error(std::string(symbol) + " failed with " + std::to_string(result));
    }
  }

  Gpu() {
    CUdevice device = 0;
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    GPU_CALL(cuDeviceGet, &device, 0);
    GPU_CALL(cuDevicePrimaryCtxRetain, &context, device);
    GPU_CALL(cuCtxSetCurrent, context);
    GPU_CALL(cuModuleLoadData, &module, kSpinKernel);
    GPU_CALL(cuModuleGetFunction, &spin_, module, "spin");
  }

  static CUstream make_stream() {
    CUstream stream = nullptr;
    GPU_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
  }

  static CUdeviceptr allocate(std::size_t bytes) {
    CUdeviceptr memory = 0;
    GPU_CALL(cuMemAlloc, &memory, bytes);
    return memory;
  }

  static void queue_copy(std::span<const std::byte> from, CUdeviceptr to, CUstream stream) {
    GPU_CALL(cuMemcpyHtoDAsync, to, from.data(), from.size(), stream);
  }

  void queue_kernel(std::chrono::nanoseconds duration, CUstream stream) const {
    auto nanoseconds = static_cast<std::uint64_t>(duration.count());
    std::array<void*, 1> parameters = {&nanoseconds};
    GPU_CALL(cuLaunchKernel, spin_, 1, 1, 1, 1, 1, 1, 0, stream, parameters.data(), nullptr);
  }

 private:
  // The driver compiles this for whichever GPU there is.
  static constexpr const char* kSpinKernel = R"(
    .version 6.3
    .target sm_50
    .address_size 64
    .visible .entry spin(.param .u64 nanoseconds) {
      .reg .u64 %end, %now;
      .reg .pred %early;
      ld.param.u64 %end, [nanoseconds];
      mov.u64 %now, %globaltimer;
      add.u64 %end, %end, %now;
    again:
      mov.u64 %now, %globaltimer;
      setp.lt.u64 %early, %now, %end;
      @%early bra again;
      ret;
    })";

  CUfunction spin_ = nullptr;
};
