// The part of Plan that deals with the first axis: the frames of a window, instance masks, and rows.

#include <algorithm>
#include <utility>

#include "core/boxes.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "transforms/annotations.h"
#include "transforms/plan.h"

namespace dlfeed::detail {

void Plan::set_frame_count(std::size_t count) {
  frames_.assign(count, Plan(*limits_, *scratch_, *log_, field_, {{role()}, is_channels_first_}));
  is_image_ = true;
}

void Plan::start_frames(std::span<const Value> frames) {
  start({});
  set_frame_count(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i) frames_[i].start(frames[i]);
  are_frames_current_ = true;
}

std::span<Plan> Plan::frames() {
  if (std::exchange(are_frames_current_, true)) return frames_;
  const auto count = static_cast<std::size_t>(value_.shape()[0]);
  const std::size_t bytes = value_.data().size() / count;
  // Frames that were stacked for another step remember what they are, such as CHW.
  if (frames_.size() != count) {
    const bool were_tensors = !frames_.empty() && frames_[0].is_tensor_;
    set_frame_count(count);
    for (Plan& frame : frames_) frame.is_tensor_ = were_tensors;
  }
  for (std::size_t i = 0; i < count; ++i)
    frames_[i].set(
        Value::array(value_.dtype(), without_first_axis(value_.shape()), value_.data().subspan(i * bytes, bytes)));
  return frames_;
}

Form Plan::form_of_frames() {
  Form form = frames_[0].form();
  for (Plan& frame : frames_) {
    if (const Form other = frame.form(); other != form) {
      fail<SampleError>("The frames of '{}' make no array: one is {} {}, and another {} {}.", field_,
                        name_of(form.dtype), to_string(form.shape), name_of(other.dtype), to_string(other.shape));
    }
  }
  form.shape = with_first_axis(std::ssize(frames_), form.shape);
  return form;
}

void Plan::stack_frames() {
  const Form form = form_of_frames();
  check_sample_bytes(form.bytes(), *limits_);
  const std::span<std::byte> stacked = scratch_->allocate(form.bytes());
  for (std::size_t i = 0; i < frames_.size(); ++i)
    copy_bytes(frames_[i].value().data(), &stacked[i * (stacked.size() / frames_.size())]);
  value_ = Value::array(form.dtype, form.shape, stacked);
  rank_of_frames_ = form.shape.size();
  are_frames_current_ = false;
}

void Plan::keep_rows(std::span<const bool> kept) {
  const auto count = std::ranges::count(kept, true);
  if (are_frames_current_ && count != 0) {
    for (std::size_t row = kept.size(); row-- > 0;) {
      if (!kept[row]) frames_.erase(frames_.begin() + static_cast<std::ptrdiff_t>(row));
    }
    return;
  }
  Form rest = form();
  const std::size_t row_bytes = rest.bytes() / kept.size();
  rest.shape[0] = count;
  const std::span<std::byte> rows = scratch_->allocate(rest.bytes());
  for (std::size_t row = 0, at = 0; row < kept.size(); ++row) {
    if (kept[row]) copy_bytes(value().data().subspan(row * row_bytes, row_bytes), rows.data() + row_bytes * at++);
  }
  set(Value::array(rest.dtype, rest.shape, rows));
}

void apply_step(const Step& step, TransformContext& context) {
  const Transform& transform = step.transform();
  const bool is_plain = context.annotations == nullptr && std::ranges::none_of(context.plans, &Plan::has_frames);
  if (is_plain || !transform.structure().takes_frames) return transform.apply(context);
  const std::span<Plan* const> images = context.annotations != nullptr ? context.annotations->images() : context.plans;
  std::size_t count = 0;
  for (Plan* plan : images) count += plan->has_frames() ? plan->frames().size() : 1;
  const std::span<Plan*> plans = context.scratch.allocate<Plan*>(count);
  for (auto next = plans.begin(); Plan * plan : images) {
    for (Plan& each : plan->has_frames() ? plan->frames() : std::span(plan, 1)) *next++ = &each;
  }
  TransformContext of_frames = context;
  of_frames.plans = plans;
  transform.apply(of_frames);
}

}  // namespace dlfeed::detail
