#include "transforms/runner.h"

#include <algorithm>

#include "dlfeed/transforms/values.h"

namespace dlfeed::detail {

Runner::Runner(const Program& program, const Limits& limits, Scratch& scratch) : program_(program), scratch_(scratch) {
  for (const Program::Slot& slot : program.slots) {
    plans_.emplace_back(limits, scratch, slot.prospect.name,
                        FieldRole{slot.prospect.is_mask, slot.prospect.is_channels_first}, &warnings_);
  }
  for (const Program::Stage& stage : program.stages) {
    add_track(stage.trunk);
    for (const Program::Run& view : stage.views) add_track(view);
  }
}

void Runner::add_track(const Program::Run& run) {
  const auto needs_pixels = [](const Step& step) {
    const auto* const ours = dynamic_cast<const BuiltIn*>(&step.transform());
    return ours == nullptr ||
           (ours->role() != BuiltIn::Role::kFraming && dynamic_cast<const transforms::Decode*>(ours) == nullptr);
  };
  Track track = {&run, {}, static_cast<std::size_t>(std::ranges::find_if(run.steps, needs_pixels) - run.steps.begin())};
  for (const std::size_t slot : run.slots) track.plans.push_back(&plans_[slot]);
  tracks_.push_back(std::move(track));
}

void Runner::run(std::span<const Value> values, const Turn& turn) {
  warnings_.clear();
  for (std::size_t slot = 0; slot < program_.positions.size(); ++slot)
    plans_[slot].start(values[program_.positions[slot]]);
  for (Track& track : tracks_) track.rng = {turn.draw_key, turn.place, track.run->draw_key};
  Track* track = tracks_.data();
  for (const Program::Stage& stage : program_.stages) {
    advance(*track, 0, stage.trunk.steps.size(), turn);
    if (!stage.views.empty()) run_views(*track, {track + 1, stage.views.size()}, turn);
    track += 1 + stage.views.size();
  }
}

void Runner::advance(Track& track, std::size_t begin, std::size_t end, const Turn& turn) {
  TransformContext context = {track.rng, scratch_, track.plans, turn.index};
  for (std::size_t i = begin; i < end; ++i) track.run->steps[i].transform().apply(context);
}

void Runner::run_views(const Track& trunk, std::span<Track> views, const Turn& turn) {
  for (Track& view : views) {
    for (std::size_t i = 0; i < view.plans.size(); ++i) view.plans[i]->start_from(*trunk.plans[i]);
    advance(view, 0, view.framing_steps, turn);
  }
  for (std::size_t i = 0; i < trunk.plans.size(); ++i) {
    forks_.clear();
    for (const Track& view : views) {
      if (LazyImage* const image = view.plans[i]->image_so_far()) forks_.push_back(image);
    }
    LazyImage::decode_together(forks_);
  }
  for (Track& view : views) advance(view, view.framing_steps, view.run->steps.size(), turn);
}

}  // namespace dlfeed::detail
