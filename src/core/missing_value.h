#pragma once

#include "dlfeed/error.h"

namespace dlfeed {

/// A table's cell is null, and its field has no value that could stand for that.
class MissingValue : public SampleError {
 public:
  using SampleError::SampleError;
};

}  // namespace dlfeed
