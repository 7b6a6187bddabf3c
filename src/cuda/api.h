#pragma once

// The few calls of the CUDA driver that we make, declared here so that every build can pin, with or without the
// toolkit. A test holds these declarations against the toolkit's cuda.h.

#include <cstddef>

struct CUctx_st;
struct CUevent_st;
struct CUstream_st;

namespace dlfeed::cuda {

using Result = int;

inline constexpr Result kSuccess = 0;
inline constexpr Result kNotReady = 600;
inline constexpr unsigned kHostAllocPortable = 0x1;
inline constexpr unsigned kEventBlockingSync = 0x1;
inline constexpr unsigned kEventDisableTiming = 0x2;

// X(name in cuda.h, symbol in the driver, parameters)
#define DLFEED_CUDA_CALLS(X)                                                 \
  X(cuInit, "cuInit", (unsigned))                                            \
  X(cuGetErrorString, "cuGetErrorString", (Result, const char**))            \
  X(cuDeviceGetCount, "cuDeviceGetCount", (int*))                            \
  X(cuDeviceGet, "cuDeviceGet", (int*, int))                                 \
  X(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain", (CUctx_st**, int)) \
  X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", (int))        \
  X(cuCtxGetDevice, "cuCtxGetDevice", (int*))                                \
  X(cuCtxPushCurrent, "cuCtxPushCurrent_v2", (CUctx_st*))                    \
  X(cuCtxPopCurrent, "cuCtxPopCurrent_v2", (CUctx_st**))                     \
  X(cuMemHostAlloc, "cuMemHostAlloc", (void**, std::size_t, unsigned))       \
  X(cuMemFreeHost, "cuMemFreeHost", (void*))                                 \
  X(cuStreamGetCtx, "cuStreamGetCtx", (CUstream_st*, CUctx_st**))            \
  X(cuEventCreate, "cuEventCreate", (CUevent_st**, unsigned))                \
  X(cuEventRecord, "cuEventRecord", (CUevent_st*, CUstream_st*))             \
  X(cuEventQuery, "cuEventQuery", (CUevent_st*))                             \
  X(cuEventSynchronize, "cuEventSynchronize", (CUevent_st*))                 \
  X(cuEventDestroy, "cuEventDestroy_v2", (CUevent_st*))

}  // namespace dlfeed::cuda
