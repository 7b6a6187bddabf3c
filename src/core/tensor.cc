#include "dlfeed/tensor.h"

#include <dlpack/dlpack.h>

#include <utility>

namespace dlfeed {
namespace {

Shape row_major_strides(const Shape& shape) {
  Shape strides = shape;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

std::uint8_t dlpack_code(DType dtype) {
  constexpr std::uint8_t kBoolCode = 6;  // kDLBool, which headers before DLPack 0.8 lack.
  if (dtype == DType::kBool) return kBoolCode;
  if (dtype <= DType::kUInt64) return kDLUInt;
  if (dtype <= DType::kInt64) return kDLInt;
  if (dtype == DType::kBFloat16) return kDLBfloat;
  return dtype <= DType::kFloat64 ? kDLFloat : kDLComplex;
}

struct Export {
  std::shared_ptr<std::byte> memory;
  Shape shape;
  Shape strides;
  DLManagedTensor managed;
};

}  // namespace

Tensor::Tensor(std::shared_ptr<std::byte> memory, DType dtype, const Shape& shape)
    : Tensor(std::move(memory), dtype, shape, row_major_strides(shape)) {}

Tensor::Tensor(std::shared_ptr<std::byte> memory, DType dtype, const Shape& shape, const Shape& strides)
    : memory_(std::move(memory)), dtype_(dtype), shape_(shape), strides_(strides) {}

DLManagedTensor* Tensor::to_dlpack() const {
  auto* owner = new Export{memory_, shape_, strides_, {}};
  DLTensor& tensor = owner->managed.dl_tensor;
  tensor.data = memory_.get();
  tensor.device = {kDLCPU, 0};
  tensor.ndim = static_cast<int>(shape_.size());
  tensor.dtype = {dlpack_code(dtype_), static_cast<std::uint8_t>(8 * size_of(dtype_)), 1};
  tensor.shape = &owner->shape[0];
  tensor.strides = &owner->strides[0];
  owner->managed.manager_ctx = owner;
  owner->managed.deleter = [](DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &owner->managed;
}

}  // namespace dlfeed
