#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "dlfeed/dtype.h"
#include "dlfeed/shape.h"

struct DLManagedTensor;

#pragma GCC visibility push(default)

namespace dlfeed {

/// A dense array in host memory. Copies share that memory, and nothing reuses it while one of them lives.
class Tensor {
 public:
  /// Row-major, over memory that holds at least `shape.elements()` elements.
  Tensor(std::shared_ptr<std::byte> memory, DType dtype, const Shape& shape);
  /// `strides` must be those of some order of the axes, with no gaps.
  Tensor(std::shared_ptr<std::byte> memory, DType dtype, const Shape& shape, const Shape& strides);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// In elements, not bytes.
  const Shape& strides() const { return strides_; }

  std::span<std::byte> data() const { return {memory_.get(), shape_.elements() * size_of(dtype_)}; }

  /// All elements, in the order of memory. Throws ArgumentError if T is not the dtype.
  template <typename T>
  std::span<T> as() const {
    detail::require_dtype(dtype_, dtype_of<std::remove_const_t<T>>());
    return {reinterpret_cast<T*>(memory_.get()), shape_.elements()};
  }

  /// A DLPack tensor that shares the memory until its `deleter` is called, as `at::fromDLPack` does when it is done.
  /// The device is `kDLCPU`, also for pinned memory.
  DLManagedTensor* to_dlpack() const;

 private:
  std::shared_ptr<std::byte> memory_;
  DType dtype_;
  Shape shape_;
  Shape strides_;
};

}  // namespace dlfeed

#pragma GCC visibility pop
