#pragma once

#include <cstddef>

#include "dlfeed/schema.h"
#include "dlfeed/shape.h"
#include "dlfeed/transform.h"

namespace dlfeed::detail {

/// Whether a field of this role labels an image. It then moves with the image, and steps that change values skip it.
inline bool is_annotation(Role role) { return role != Role::kPlain && role != Role::kImage; }

/// What the options of a loader say of a field.
struct FieldOptions {
  Annotation annotation{};
  /// Its arrays are CHW.
  bool is_channels_first = false;
  /// The first axis of its arrays counts frames, which steps for images take one by one.
  bool has_frames = false;
  /// What it is padded with.
  double pad_value = 0;
  /// As in Field.
  bool follows_exif = false;
};

/// The type, shape and layout of one sample's field after its steps. They are known before its pixels are.
struct Form {
  /// Never `kImage`. Text and bytes have one axis of uint8.
  Kind kind = Kind::kArray;
  DType dtype = DType::kUInt8;
  Shape shape{};
  /// The last three axes are CHW, and their memory HWC.
  bool channels_last = false;
  /// It is CHW: ToTensor has made it so, or it is stored so.
  bool is_tensor = false;

  std::size_t bytes() const { return shape.elements() * size_of(dtype); }

  friend bool operator==(const Form&, const Form&) = default;
};

}  // namespace dlfeed::detail
