#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "dlfeed/error.h"
#include "dlfeed/from_function.h"

// These are templates, so dlfeed itself neither includes nor links libtorch.

namespace dlfeed {
namespace detail {

template <typename ScalarType>
DType dtype_of_libtorch(ScalarType type) {
  const std::initializer_list<std::pair<ScalarType, DType>> known = {{ScalarType::Bool, DType::kBool},
                                                                     {ScalarType::Byte, DType::kUInt8},
                                                                     {ScalarType::Char, DType::kInt8},
                                                                     {ScalarType::Short, DType::kInt16},
                                                                     {ScalarType::Int, DType::kInt32},
                                                                     {ScalarType::Long, DType::kInt64},
                                                                     {ScalarType::Half, DType::kFloat16},
                                                                     {ScalarType::BFloat16, DType::kBFloat16},
                                                                     {ScalarType::Float, DType::kFloat32},
                                                                     {ScalarType::Double, DType::kFloat64},
                                                                     {ScalarType::ComplexFloat, DType::kComplex64},
                                                                     {ScalarType::ComplexDouble, DType::kComplex128}};
  for (const auto& [theirs, ours] : known) {
    if (theirs == type) return ours;
  }
  throw ArgumentError(std::string("dlfeed has no dtype for libtorch's ") + toString(type) + ".");
}

template <typename TorchTensor>
Value copy_of_libtorch(const TorchTensor& tensor, Scratch& scratch) {
  const TorchTensor dense = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous();
  Shape shape;
  for (const std::int64_t length : dense.sizes()) shape.push_back(length);
  const std::span bytes(static_cast<const std::byte*>(dense.data_ptr()), dense.nbytes());
  return Value::array(dtype_of_libtorch(dense.scalar_type()), shape, bytes).copy_to(scratch);
}

/// libtorch's datasets need not be safe from many threads, since its loader copies one for each worker. This lends each
/// call a copy that no other is using.
template <typename TorchDataset>
class DatasetCopies {
 public:
  explicit DatasetCopies(TorchDataset dataset) : original_(std::move(dataset)) {}

  auto get(std::size_t index) {
    std::unique_ptr<TorchDataset> copy = take();
    auto examples = copy->get_batch(index);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(copy));
    return std::move(examples.at(0));
  }

 private:
  std::unique_ptr<TorchDataset> take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<TorchDataset>(original_);
    std::unique_ptr<TorchDataset> copy = std::move(idle_.back());
    idle_.pop_back();
    return copy;
  }

  std::mutex mutex_;  // Guards the members below.
  TorchDataset original_;
  std::vector<std::unique_ptr<TorchDataset>> idle_;
};

}  // namespace detail

/// A dataset of one of libtorch's, also after `map`, but before `Stack`: the loader does the stacking. Its
/// fields are `data` and, unless its examples have none, `target`. As in libtorch's loader, each worker gets a copy of
/// it.
template <typename TorchDataset>
DatasetPtr from_libtorch(TorchDataset dataset, FromFunctionOptions options = {}) {
  const auto size = dataset.size();
  if (!size) throw ArgumentError("libtorch's dataset must know its size.");
  const auto copies = std::make_shared<detail::DatasetCopies<TorchDataset>>(std::move(dataset));
  const auto read = [copies](std::uint64_t index, Scratch& scratch) {
    const auto example = copies->get(index);
    Sample sample = {{"data", detail::copy_of_libtorch(example.data, scratch)}};
    if constexpr (requires { example.target; }) sample.set("target", detail::copy_of_libtorch(example.target, scratch));
    return sample;
  };
  return from_function(*size, read, std::move(options));
}

}  // namespace dlfeed
