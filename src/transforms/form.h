#pragma once

#include <cstddef>

#include "dlfeed/schema.h"
#include "dlfeed/shape.h"

namespace dlfeed::detail {

/// What the options of a loader say of a field.
struct FieldRole {
  bool is_mask = false;
  /// Its arrays are CHW.
  bool is_channels_first = false;
};

/// What a field of one sample comes to after its steps, which is known before its pixels are.
struct Form {
  /// Never `kImage`. Text and bytes have one axis of uint8.
  Kind kind = Kind::kArray;
  DType dtype = DType::kUInt8;
  Shape shape{};
  /// The shape is CHW, and the memory HWC.
  bool channels_last = false;
  /// It is CHW: ToTensor has made it so, or it is stored so.
  bool is_tensor = false;

  std::size_t bytes() const { return shape.elements() * size_of(dtype); }

  friend bool operator==(const Form&, const Form&) = default;
};

}  // namespace dlfeed::detail
