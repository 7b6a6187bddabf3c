#include "transforms/runner.h"

#include <algorithm>

namespace dlfeed::detail {

Runner::Runner(const Program& program, const Limits& limits, Scratch& scratch, StepLog& log)
    : program_(program), scratch_(scratch) {
  for (const Program::Slot& slot : program.slots) {
    plans_.emplace_back(limits, scratch, log, slot.type.name,
                        FieldOptions{slot.type.annotation(), slot.type.is_channels_first, slot.has_frames,
                                     slot.pad_value, slot.type.follows_exif});
  }
  for (const Program::Stage& stage : program.stages) {
    add_active_run(stage.trunk);
    for (const Program::Run& view : stage.views) add_active_run(view);
  }
}

void Runner::add_active_run(const Program::Run& run) {
  const auto needs_pixels = [](const Step& step) { return step.transform().structure().needs_pixels; };
  const auto plans_of = [&](const std::vector<std::size_t>& slots) {
    std::vector<Plan*> plans(slots.size());
    std::ranges::transform(slots, plans.begin(), [&](std::size_t slot) { return &plans_[slot]; });
    return plans;
  };
  const std::vector<Plan*> plans = plans_of(run.slots);
  const std::vector<Plan*> followers = plans_of(run.followers);
  active_runs_.push_back({&run, plans, followers, Annotations(plans, followers),
                          static_cast<std::size_t>(std::ranges::find_if(run.steps, needs_pixels) - run.steps.begin())});
}

void Runner::run(std::span<const Value> values, std::span<const std::span<const Value>> frames,
                 const SampleContext& sample) {
  for (std::size_t slot = 0; slot < program_.positions.size(); ++slot) {
    const std::size_t position = program_.positions[slot];
    frames[position].empty() ? plans_[slot].start(values[position]) : plans_[slot].start_frames(frames[position]);
  }
  for (ActiveRun& active : active_runs_) active.rng = {sample.draw_key, sample.place, active.run->draw_key};
  ActiveRun* active = active_runs_.data();
  for (const Program::Stage& stage : program_.stages) {
    advance(*active, 0, stage.trunk.steps.size(), sample);
    if (!stage.views.empty()) run_views(*active, {active + 1, stage.views.size()}, sample);
    active += 1 + stage.views.size();
  }
}

void Runner::advance(ActiveRun& active, std::size_t begin, std::size_t end, const SampleContext& sample) {
  TransformContext context = {active.rng, scratch_, active.plans, sample.index, nullptr, sample.stopwatch};
  if (active.annotations.are_present()) {
    context.annotations = &active.annotations;
    if (begin == 0) active.annotations.convert_to_floats();
  }
  for (std::size_t i = begin; i < end; ++i) apply_step(active.run->steps[i], context);
  if (context.annotations != nullptr) active.annotations.check_box_counts();
}

void Runner::run_views(const ActiveRun& trunk, std::span<ActiveRun> views, const SampleContext& sample) {
  for (ActiveRun& view : views) {
    for (std::size_t i = 0; i < view.plans.size(); ++i) view.plans[i]->start_from(*trunk.plans[i]);
    for (std::size_t i = 0; i < view.followers.size(); ++i) view.followers[i]->start_from(*trunk.followers[i]);
    advance(view, 0, view.lazy_steps, sample);
  }
  for (std::size_t i = 0; i < trunk.plans.size(); ++i) {
    forks_.clear();
    for (const ActiveRun& view : views) {
      if (LazyImage* const image = view.plans[i]->image_so_far()) forks_.push_back(image);
    }
    LazyImage::decode_together(forks_);
  }
  for (ActiveRun& view : views) advance(view, view.lazy_steps, view.run->steps.size(), sample);
}

}  // namespace dlfeed::detail
