// A thread's `thread_local` objects must be destroyed while Python still knows that thread: see KeptThreadState. glibc
// does that. But a libstdc++ that was built for an older one, as conda's is up to GCC 13, waits until the thread's
// pthread keys are cleared, Python's among them. So within this module, its function is replaced with glibc's.

#include <cxxabi.h>

#ifdef __GLIBC__

extern "C" int __cxa_thread_atexit_impl(void (*destroy)(void*), void* object, void* module) noexcept;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int __cxxabiv1::__cxa_thread_atexit(void (*destroy)(void*), void* object, void* module) noexcept {
  return __cxa_thread_atexit_impl(destroy, object, module);
}

#endif
