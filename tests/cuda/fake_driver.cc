// It is compiled against the toolkit's cuda.h, which so decides the names and types of its functions.

#include "tests/cuda/fake_driver.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

struct CUctx_st {
  int device;
  int retained = 0;
};

struct CUstream_st {
  CUctx_st* context;
  std::deque<std::string_view> queued{};
  std::size_t copies_done = 0;
  std::string copied{};
};

struct CUevent_st {
  CUctx_st* context;
  CUstream_st* stream = nullptr;
  std::size_t copies_before = 0;
};

namespace {

// A device's handle is not its number, so that code which mixes them up fails.
constexpr int kFirstHandle = 100;

struct PinnedBlock {
  std::size_t bytes;
  CUctx_st* context;
};

std::mutex mutex;  // Guards all below.
bool initialised = false;
bool out_of_memory = false;
std::array<CUctx_st, 2> contexts = {{{0}, {1}}};
std::list<CUstream_st> streams;
std::set<CUevent_st*> events;
std::map<const void*, PinnedBlock> blocks;
std::size_t blocks_pinned = 0;
std::vector<std::string> found_misuses;
thread_local std::vector<CUctx_st*> pushed;

CUresult misuse(const std::string& what) {
  found_misuses.push_back(what);
  return CUDA_ERROR_INVALID_VALUE;
}

CUctx_st* context_of(CUdevice device) {
  return device == kFirstHandle || device == kFirstHandle + 1 ? &contexts.at(device - kFirstHandle) : nullptr;
}

CUctx_st* current() { return pushed.empty() ? nullptr : pushed.back(); }

void run_until(CUstream_st& stream, std::size_t copies) {
  for (; stream.copies_done < copies; ++stream.copies_done) {
    stream.copied += stream.queued.front();
    stream.queued.pop_front();
  }
}

/// Runs the body of a driver call.
template <typename Body>
CUresult checked(Body body) {
  const std::lock_guard lock(mutex);
  return initialised ? body() : misuse("a call before cuInit");
}

/// For a call by which a program may find out whether CUDA has been initialised.
template <typename Body>
CUresult if_initialised(Body body) {
  const std::lock_guard lock(mutex);
  return initialised ? body() : CUDA_ERROR_NOT_INITIALIZED;
}

template <typename Body>
CUresult on_event(CUevent event, Body body) {
  return checked([&] {
    return events.contains(event) && event->context == current() ? body()
                                                                 : misuse("an event that is not the current context's");
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUresult cuInit(unsigned flags) {
  const std::lock_guard lock(mutex);
  if (flags != 0) return misuse("cuInit with flags");
  const char* const devices = std::getenv("FAKE_CUDA_DEVICES");
  initialised = devices == nullptr || std::string_view(devices) != "0";
  return initialised ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult result, const char** words) {
  *words = result == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "invalid argument";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return if_initialised([&] {
    *count = static_cast<int>(contexts.size());
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return checked([&] {
    return context_of(*device = kFirstHandle + ordinal) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return checked([&] {
    if (context_of(device) == nullptr) return misuse("the UUID of no device");
    std::ranges::fill(uuid->bytes, device == kFirstHandle ? '\x33' : '\x11');
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return checked([&] {
    if ((*context = context_of(device)) == nullptr) return misuse("retaining on no device");
    ++(*context)->retained;
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return checked([&] {
    CUctx_st* const context = context_of(device);
    if (context == nullptr || context->retained == 0) return misuse("releasing what is not retained");
    if (--context->retained > 0) return CUDA_SUCCESS;
    for (const auto& [address, block] : blocks) {
      if (block.context == context) return misuse("ending a context that has pinned memory");
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return if_initialised([&] {
    if (current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *device = kFirstHandle + current()->device;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return checked([&] {
    if (context == nullptr) return misuse("pushing no context");
    pushed.push_back(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return checked([&] {
    if ((*context = current()) == nullptr) return misuse("popping no context");
    pushed.pop_back();
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostAlloc(void** address, std::size_t bytes, unsigned flags) {
  return checked([&] {
    if (current() == nullptr || current()->retained == 0) return misuse("pinning without a live context");
    if (flags != CU_MEMHOSTALLOC_PORTABLE || bytes == 0) return misuse("pinning that is empty, or not just portable");
    if (out_of_memory) return CUDA_ERROR_OUT_OF_MEMORY;
    blocks[*address = std::malloc(bytes)] = {bytes, current()};
    ++blocks_pinned;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFreeHost(void* address) {
  return checked([&] {
    if (current() == nullptr || !blocks.contains(address)) {
      return misuse("freeing without a context, or what is not pinned");
    }
    for (const CUstream_st& stream : streams) {
      for (const std::string_view copy : stream.queued) {
        if (copy.data() == address) return misuse("freeing what a queued copy reads");
      }
    }
    blocks.erase(address);
    std::free(address);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return checked([&] {
    return (*context = stream != nullptr ? stream->context : current()) != nullptr ? CUDA_SUCCESS
                                                                                   : CUDA_ERROR_INVALID_CONTEXT;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return checked([&] {
    if (current() == nullptr) return misuse("an event without a context");
    if (flags != (CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC)) return misuse("an event that times, or spins");
    events.insert(*event = new CUevent_st{current()});
    return CUDA_SUCCESS;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return on_event(event, [&] {
    if (stream->context != event->context) return misuse("an event on another context's stream");
    *event = {event->context, stream, stream->copies_done + stream->queued.size()};
    return CUDA_SUCCESS;
  });
}

CUresult cuEventQuery(CUevent event) {
  return on_event(
      event, [&] { return event->stream->copies_done >= event->copies_before ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; });
}

CUresult cuEventSynchronize(CUevent event) {
  return on_event(event, [&] {
    run_until(*event->stream, event->copies_before);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return on_event(event, [&] {
    events.erase(event);
    delete event;
    return CUDA_SUCCESS;
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

std::vector<std::string> fake::misuses() {
  const std::lock_guard lock(mutex);
  return found_misuses;
}

std::size_t fake::resources_held() {
  const std::lock_guard lock(mutex);
  return blocks.size() + events.size() + pushed.size() + contexts[0].retained + contexts[1].retained;
}

std::size_t fake::blocks_ever_pinned() {
  const std::lock_guard lock(mutex);
  return blocks_pinned;
}

int fake::device_of(const void* address) {
  const std::lock_guard lock(mutex);
  return blocks.contains(address) ? blocks[address].context->device : -1;
}

void fake::set_initialised(bool is_initialised) {
  const std::lock_guard lock(mutex);
  initialised = is_initialised;
}

bool fake::is_initialised() {
  const std::lock_guard lock(mutex);
  return initialised;
}

void fake::run_out_of_memory(bool out) {
  const std::lock_guard lock(mutex);
  out_of_memory = out;
}

CUstream fake::make_stream(int device) {
  const std::lock_guard lock(mutex);
  return &streams.emplace_back(CUstream_st{&contexts.at(device)});
}

void fake::queue_copy(CUstream stream, const void* from, std::size_t bytes) {
  const std::lock_guard lock(mutex);
  stream->queued.emplace_back(static_cast<const char*>(from), bytes);
}

std::string fake::run(CUstream stream) {
  const std::lock_guard lock(mutex);
  run_until(*stream, stream->copies_done + stream->queued.size());
  return stream->copied;
}
