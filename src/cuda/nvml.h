#pragma once

struct nvmlDevice_st;

namespace dlfeed::cuda {

/// The calls of `libnvidia-ml.so.1` that we make. Each returns 0 for success.
struct Nvml {
  using Device = nvmlDevice_st*;
  /// A GPU's utilisation, in per cent.
  struct Use {
    unsigned gpu = 0;
    unsigned memory = 0;
  };
  struct Memory {
    unsigned long long total = 0;
    unsigned long long free = 0;
    unsigned long long used = 0;
  };

  int (*init)() = nullptr;
  int (*count)(unsigned* devices) = nullptr;
  int (*by_index)(unsigned index, Device* device) = nullptr;
  int (*by_uuid)(const char* uuid, Device* device) = nullptr;
  /// Null if the library lacks this call.
  int (*uuid)(Device device, char* text, unsigned room) = nullptr;
  int (*use)(Device device, Use* use) = nullptr;
  int (*memory)(Device device, Memory* memory) = nullptr;
};

}  // namespace dlfeed::cuda
