#include "cuda/event.h"

#include "cuda/driver.h"

namespace dlfeed::cuda {

Event::Event(CUstream_st* stream) {
  const Driver& cuda = *driver();
  // An event must belong to its stream's context, which need not be the current one.
  cuda.check(cuda.cuStreamGetCtx(stream, &context_), "find the stream's context");
  const CurrentContext current(context_);
  cuda.check(cuda.cuEventCreate(&event_, kEventDisableTiming | kEventBlockingSync), "make an event");
  if (const Result result = cuda.cuEventRecord(event_, stream); result != kSuccess) {
    cuda.cuEventDestroy(event_);
    cuda.check(result, "mark the end of the stream's work");
  }
}

Event::~Event() {
  const CurrentContext current(context_);
  driver()->cuEventDestroy(event_);
}

bool Event::has_passed() const {
  const CurrentContext current(context_);
  return driver()->cuEventQuery(event_) != kNotReady;
}

void Event::wait() const {
  const CurrentContext current(context_);
  driver()->cuEventSynchronize(event_);
}

}  // namespace dlfeed::cuda
