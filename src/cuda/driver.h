#pragma once

#include <string_view>

#include "cuda/api.h"

namespace dlfeed::cuda {

/// The calls of `libcuda.so.1`.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration.
#define DLFEED_MEMBER(name, symbol, parameters) Result(*name) parameters = nullptr;
  DLFEED_CUDA_CALLS(DLFEED_MEMBER)
#undef DLFEED_MEMBER

  int devices = 0;

  /// Throws an Error that says that we cannot do `what`, in the driver's words for `result`.
  void check(Result result, std::string_view what) const;
};

/// The driver, which is loaded and initialised at the first call. Null where there is no driver, or no GPU.
const Driver* driver();

/// Makes a context this thread's current one, and restores the one before. It never throws, for the sake of
/// destructors: if the context is gone, the calls made under it report that.
class CurrentContext {
 public:
  explicit CurrentContext(CUctx_st* context) : pushed_(driver()->cuCtxPushCurrent(context) == kSuccess) {}
  ~CurrentContext() {
    CUctx_st* popped = nullptr;
    if (pushed_) driver()->cuCtxPopCurrent(&popped);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  bool pushed_;
};

}  // namespace dlfeed::cuda
