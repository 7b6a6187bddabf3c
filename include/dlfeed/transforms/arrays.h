#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "dlfeed/dataset.h"
#include "dlfeed/transforms/built_in.h"

#pragma GCC visibility push(default)

/// The steps for arrays of any rank and dtype. Negative axes count from the last.
namespace dlfeed::transforms {

struct PatchOptions {
  /// The axis of each of the sizes. By default the last ones.
  std::vector<int> axes{};
};

}  // namespace dlfeed::transforms

namespace dlfeed::detail {

/// The base of RandomPatch and CenterPatch. It takes one draw whatever the shape, and leaves an array of its own size
/// as it is. So a loader may read only the box, and apply the step all the same.
class Patch : public BuiltIn {
 public:
  void apply(TransformContext& context) const final;
  void check_types(TypeChecker& checker) const final;
  StepStructure structure() const final { return {.patch = this}; }

  /// The lengths of the patch's axes in an array of that shape, in which the fields of a joint key must agree. Throws
  /// SampleError if the patch does not fit.
  Shape lengths_in(const Shape& shape, std::string_view field) const;
  /// The patch must fit.
  Box box_in(const Shape& shape, std::uint64_t draw) const;

 protected:
  Patch(std::string_view name, Motion motion, std::vector<std::int64_t> size, std::vector<int> axes);

 private:
  std::vector<std::int64_t> size_;
  std::vector<int> axes_;
};

}  // namespace dlfeed::detail

namespace dlfeed::transforms {

/// A box of that size, at any place with the same chance. As a field's first step, it reads only its own rows or chunks
/// of HDF5, Zarr and `.npy` files.
class RandomPatch final : public detail::Patch {
 public:
  explicit RandomPatch(std::vector<std::int64_t> size, const PatchOptions& options = {})
      : Patch("RandomPatch", Motion::kRandom, std::move(size), options.axes) {}
};

/// A box of that size, which starts at half of what is left over, rounded down. It reads as RandomPatch does.
class CenterPatch final : public detail::Patch {
 public:
  explicit CenterPatch(std::vector<std::int64_t> size, const PatchOptions& options = {})
      : Patch("CenterPatch", Motion::kFixed, std::move(size), options.axes) {}
};

/// Reverses one axis, with the chance `p`.
class RandomFlip final : public detail::BuiltIn {
 public:
  explicit RandomFlip(int axis, double p = 0.5);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  detail::StepStructure structure() const override { return {}; }

 private:
  int axis_;
  double p_;
};

/// (x - mean) / std, with one value for all elements or one for each index on the axis. It scales nothing else, and
/// skips masks. Floats keep their dtype, and integers become float32.
class Standardize final : public detail::BuiltIn {
 public:
  Standardize(std::vector<double> mean, std::vector<double> std, int axis = -1);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  detail::StepStructure structure() const override { return {}; }

 private:
  /// They have one size.
  std::vector<double> mean_;
  std::vector<double> std_;
  int axis_;
};

/// Keeps at most the first `length` entries of an axis.
class Truncate final : public detail::BuiltIn {
 public:
  explicit Truncate(std::int64_t length, int axis = 0);
  void apply(TransformContext& context) const override;
  void check_types(detail::TypeChecker& checker) const override;
  detail::StepStructure structure() const override { return {}; }

 private:
  std::int64_t length_;
  int axis_;
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
