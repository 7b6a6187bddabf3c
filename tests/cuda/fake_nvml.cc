#include "tests/cuda/fake_nvml.h"

#include <nvml.h>

#include <algorithm>
#include <array>
#include <string_view>

std::atomic<unsigned> fake_nvml::answers = 0;

struct nvmlDevice_st {
  unsigned long long used;
  std::string_view uuid;
};

namespace {

std::array<nvmlDevice_st, 4> devices = {{{1'000'000'000, "GPU-00000000-0000-0000-0000-000000000000"},
                                         {2'000'000'000, "GPU-11111111-1111-1111-1111-111111111111"},
                                         {3'000'000'000, "GPU-22222222-2222-2222-2222-222222222222"},
                                         {4'000'000'000, "GPU-33333333-3333-3333-3333-333333333333"}}};
nvmlDevice_st mig_instance = {5'000'000'000, "MIG-44444444-4444-4444-4444-444444444444"};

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
  auto* const found = std::ranges::find(devices, uuid, &nvmlDevice_st::uuid);
  if (found == devices.end() && uuid != mig_instance.uuid) return NVML_ERROR_NOT_FOUND;
  *device = found == devices.end() ? &mig_instance : found;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  if (length <= device->uuid.size()) return NVML_ERROR_INSUFFICIENT_SIZE;
  *std::ranges::copy(device->uuid, uuid).out = '\0';
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  if (device == &mig_instance) return NVML_ERROR_NOT_SUPPORTED;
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
