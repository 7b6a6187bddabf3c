// The part of Plan that deals with the frames of a window.

#include <algorithm>
#include <utility>

#include "core/boxes.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "transforms/plan.h"

namespace dlfeed::detail {

void Plan::set_frame_count(std::size_t count) {
  frames_.assign(count, Plan(*limits_, *scratch_, *log_, field_, {role_, is_channels_first_}));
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

void apply_step(const Step& step, TransformContext& context) {
  const Transform& transform = step.transform();
  if (std::ranges::none_of(context.plans, &Plan::has_frames) || !transform.structure().takes_frames)
    return transform.apply(context);
  std::size_t count = 0;
  for (Plan* plan : context.plans) count += plan->has_frames() ? plan->frames().size() : 1;
  const std::span<Plan*> plans = context.scratch.allocate<Plan*>(count);
  for (auto next = plans.begin(); Plan * plan : context.plans) {
    for (Plan& each : plan->has_frames() ? plan->frames() : std::span(plan, 1)) *next++ = &each;
  }
  TransformContext of_frames = context;
  of_frames.plans = plans;
  transform.apply(of_frames);
}

}  // namespace dlfeed::detail
