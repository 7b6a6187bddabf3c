#include <algorithm>
#include <numeric>
#include <utility>

#include "core/boxes.h"
#include "core/fail.h"
#include "dlfeed/transforms/arrays.h"
#include "transforms/array_steps.h"

namespace dlfeed::detail {

Patch::Patch(std::string_view name, Motion motion, std::vector<std::int64_t> size, std::vector<int> axes)
    : BuiltIn(name, Effect::kOther, motion), size_(std::move(size)), axes_(std::move(axes)) {
  if (size_.empty() || size_.size() >= Shape::kMaxRank || std::ranges::min(size_) < 1)
    fail<ArgumentError>("{} needs a size of at least 1 for each of its axes.", name);
  if (axes_.empty()) {
    axes_.resize(size_.size());
    std::iota(axes_.begin(), axes_.end(), -static_cast<int>(size_.size()));
  }
  if (axes_.size() != size_.size())
    fail<ArgumentError>("{} has {} size(s) for {} axes.", name, size_.size(), axes_.size());
}

Shape Patch::lengths_in(const Shape& shape, std::string_view field) const {
  Shape lengths;
  std::uint32_t axes_seen = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const std::size_t axis = transforms::axis_in(shape, axes_[i], name(), field);
    if ((std::exchange(axes_seen, axes_seen | 1U << axis) >> axis & 1) != 0)
      fail<ArgumentError>("{} has the axis {} of '{}' twice.", name(), axis, field);
    if (shape[axis] != kVaries && shape[axis] < size_[i]) {
      fail<SampleError>(
          "{}'s patch is larger than '{}': it has {} on axis {}, and the array's shape is {}. Make it smaller, or put "
          "PadTo before it.",
          name(), field, size_[i], axis, to_string(shape));
    }
    lengths.push_back(shape[axis]);
  }
  return lengths;
}

Box Patch::box_in(const Shape& shape, std::uint64_t draw) const {
  Rng rng{draw};
  Box box = whole_box(shape);
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const std::size_t axis = transforms::axis_in(shape, axes_[i], name(), "");
    const std::int64_t spare = shape[axis] - size_[i];
    box.start[axis] = motion() == Motion::kRandom ? static_cast<std::int64_t>(rng.below(spare + 1)) : spare / 2;
    box.size[axis] = size_[i];
  }
  return box;
}

void Patch::apply(TransformContext& context) const {
  const std::uint64_t draw = context.rng.next();
  Shape of_first;
  for (Plan* plan : context.plans) {
    const Shape shape = transforms::array_of(*plan, name()).shape();
    const Shape lengths = lengths_in(shape, plan->field());
    if (plan == context.plans[0]) of_first = lengths;
    if (lengths != of_first) {
      fail<SampleError>("{} needs its fields to agree on its axes, but '{}' has {} there, and '{}' has {}.", name(),
                        context.plans[0]->field(), to_string(of_first), plan->field(), to_string(lengths));
    }
    transforms::cut_out(*plan, box_in(shape, draw), context.scratch);
    if (std::ranges::count(axes_, 0) + std::ranges::count(axes_, -std::ssize(shape)) != 0) plan->forget_padding();
  }
}

void Patch::check_types(TypeChecker& checker) const {
  checker.refuse_annotations(name(), "Use RandomCrop or CenterCrop.");
  transforms::expect_arrays(checker, name());
}

}  // namespace dlfeed::detail
