#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <vector>

/// Steers and inspects the test double of `libcuda.so.1`. It has two devices, unless FAKE_CUDA_DEVICES is "0".
/// They are the GPUs 3 and 1 of the double of NVML.
namespace fake {

/// Calls that the real driver would refuse, or that would let a copy read freed memory.
std::vector<std::string> misuses();

/// Pinned blocks, events, retained contexts, and this thread's pushed ones.
std::size_t resources_held();
std::size_t blocks_ever_pinned();

/// The device in whose context the block at `address` was pinned, or -1.
int device_of(const void* address);

/// As if cuInit had been called, or never.
void set_initialised(bool is_initialised);
bool is_initialised();

/// From now on pinning fails, or works again.
void run_out_of_memory(bool out);

/// A stream that does nothing until `run` is called, or someone waits for an event on it.
CUstream make_stream(int device);
/// Queues a copy, which reads `from` only when it runs.
void queue_copy(CUstream stream, const void* from, std::size_t bytes);
/// Runs all that is queued, and returns all that the stream has ever copied.
std::string run(CUstream stream);

}  // namespace fake
