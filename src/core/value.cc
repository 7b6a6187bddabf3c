#include "dlfeed/value.h"

#include "core/bytes.h"
#include "core/fail.h"

namespace dlfeed {

Value Value::array(DType dtype, const Shape& shape, std::span<const std::byte> bytes) {
  if (bytes.size() != shape.elements() * size_of(dtype)) {
    fail<ArgumentError>("An array of {} with the shape {} has {} bytes, not {}.", name_of(dtype), to_string(shape),
                        shape.elements() * size_of(dtype), bytes.size());
  }
  Value value;
  value.kind_ = Kind::kArray;
  value.dtype_ = dtype;
  value.shape_ = shape;
  value.data_ = bytes;
  return value;
}

Value Value::copy_to(Scratch& scratch) const {
  const std::span<std::byte> bytes = scratch.allocate(data_.size());
  copy_bytes(data_, bytes.data());
  Value copy = *this;
  copy.data_ = bytes;
  copy.aids_ = nullptr;
  return copy;
}

}  // namespace dlfeed
