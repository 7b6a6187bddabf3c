#include "transforms/annotations.h"

#include <algorithm>

#include "core/fail.h"
#include "core/roles.h"
#include "transforms/type_checker.h"

namespace dlfeed::detail {

geometry::Boxes boxes_of(Plan& plan) {
  return {plan.value(), plan.annotation().box_format, plan.field(), plan.scratch()};
}

geometry::Keypoints keypoints_of(Plan& plan) { return {plan.value(), plan.field(), plan.scratch()}; }

Annotations::Annotations(std::span<Plan* const> key, std::span<Plan* const> followers)
    : per_box_(followers.begin(), followers.end()) {
  for (Plan* plan : key) {
    (describes_objects(plan->annotation()) ? moving_ : images_).push_back(plan);
    if (plan->role() == Role::kBoxes) boxes_.push_back(plan);
    if (plan->annotation().is_per_box) per_box_.push_back(plan);
  }
}

void Annotations::convert_to_floats() const {
  for (Plan* plan : moving_) {
    if (plan->role() == Role::kBoxes) plan->set(boxes_of(*plan).value());
    if (plan->role() == Role::kKeypoints) plan->set(keypoints_of(*plan).value());
  }
}

void Annotations::check_box_counts() const {
  if (boxes_.empty() || per_box_.empty()) return;
  const std::optional<std::int64_t> count = box_count(boxes_[0]->form().shape);
  if (!count) return;
  for (Plan* plan : per_box_) check_box_count(plan->field(), plan->form().shape, boxes_[0]->field(), *count);
}

Plan& Annotations::boxes_in(const TransformContext& context, std::string_view step) {
  if (context.annotations == nullptr || context.annotations->boxes_.size() != 1) fail_without_boxes(step);
  Plan& boxes = *context.annotations->boxes_[0];
  if (const Shape shape = boxes.form().shape; !box_count(shape))
    fail<ArgumentError>("{} needs a box in each row, but '{}' has the shape {}.", step, boxes.field(),
                        to_string(shape));
  return boxes;
}

void Annotations::keep_boxes(std::span<const bool> kept) const {
  check_box_counts();
  if (std::ranges::count(kept, false) == 0) return;
  boxes_[0]->keep_rows(kept);
  for (Plan* plan : per_box_) plan->keep_rows(kept);
}

Value resize_annotation(const Field& field, const Value& value, image::Size from, image::Size to, const Limits& limits,
                        Scratch& scratch) {
  if (field.annotation.role == Role::kPlain) return value;
  StepLog log;
  Plan plan(limits, scratch, log, field.name, {field.annotation});
  plan.start(value);
  geometry::apply(geometry::Resize{to, image::Interpolation::kNearest}, from, plan, "Resizing");
  return plan.value();
}

}  // namespace dlfeed::detail
