#pragma once

#include "cuda/api.h"

namespace dlfeed::cuda {

/// The end of the work that is now queued on a stream. There must be a driver.
class Event {
 public:
  explicit Event(CUstream_st* stream);
  ~Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  /// A context that has failed does no more work, so `has_passed` and `wait` take a failure for the end.
  bool has_passed() const;
  void wait() const;

 private:
  CUctx_st* context_ = nullptr;
  CUevent_st* event_ = nullptr;
};

}  // namespace dlfeed::cuda
