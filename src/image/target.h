#pragma once

#include <cstddef>
#include <span>

#include "dlfeed/dtype.h"

namespace dlfeed::image {

/// Where, and in what form, rendered pixels go. Rows and planes follow each other with no gap.
struct Target {
  std::byte* data = nullptr;
  /// The source's own; or, with the two lists below, float32, float16 or bfloat16.
  DType dtype = DType::kUInt8;
  /// CHW and not HWC.
  bool planar = false;
  /// Each value becomes (value - subtract) × multiply, with the numbers of its channel.
  std::span<const float> subtract{};
  std::span<const float> multiply{};
};

}  // namespace dlfeed::image
