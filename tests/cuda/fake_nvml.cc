#include "tests/cuda/fake_nvml.h"

#include <nvml.h>

#include <array>
#include <string_view>

std::atomic<unsigned> fake_nvml::answers = 0;

struct nvmlDevice_st {
  unsigned long long used;
};

namespace {

std::array<nvmlDevice_st, 4> devices = {{{1'000'000'000}, {2'000'000'000}, {3'000'000'000}, {4'000'000'000}}};

}  // namespace

nvmlReturn_t nvmlInit() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount(unsigned* deviceCount) {
  *deviceCount = devices.size();
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  if (index >= devices.size()) return NVML_ERROR_INVALID_ARGUMENT;
  *device = &devices[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  return std::string_view(uuid) == "GPU-last" ? nvmlDeviceGetHandleByIndex(3, device) : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t /*device*/, nvmlUtilization_t* utilization) {
  utilization->gpu = fake_nvml::answers++ % 2 == 0 ? 20 : 80;
  utilization->memory = 1;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  memory->total = 80'000'000'000;
  memory->used = device->used;
  memory->free = memory->total - memory->used;
  return NVML_SUCCESS;
}
