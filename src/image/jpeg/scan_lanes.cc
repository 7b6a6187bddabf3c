#include "image/jpeg/scan_lanes.h"

#include <algorithm>

#include "image/jpeg/lanes.h"

namespace dlfeed::image::jpeg {
namespace {

constexpr std::size_t kStretchEnd = position_after(kStretchBlocks);

std::size_t position_in(std::uint64_t state) { return state & kPositionMask; }
std::size_t bit_in(std::uint64_t state) { return state >> kPositionBits; }

}  // namespace

ScanLanes& ScanLanes::make(const Header& header, const Codes& codes, const std::uint8_t* stream,
                           std::size_t most_blocks, const Kernels& kernels, Scratch& scratch) {
  ScanLanes& lanes = scratch.allocate<ScanLanes>(1)[0];
  lanes.stream_ = stream;
  lanes.most_blocks_ = most_blocks;
  lanes.kernels_ = &kernels;
  for (Lane& lane : lanes.lanes_) {
    lane.ends = scratch.allocate<std::uint32_t>(1 + most_blocks + kStretchBlocks).data();
    lane.is_running = false;
  }
  run_tuned(kernels, [&] { lanes.tables_.build(header, codes); });
  return lanes;
}

void ScanLanes::place(std::size_t lane, std::size_t bit) {
  lanes_[lane].state = bit << kPositionBits | kStartPosition;
  lanes_[lane].ends[0] = static_cast<std::uint32_t>(bit);
  lanes_[lane].blocks = 0;
}

bool ScanLanes::aim(std::size_t lane, std::size_t bit) {
  lanes_[lane].aim = bit;
  return lanes_[lane].is_running = can_go_on(lanes_[lane]);
}

bool ScanLanes::can_go_on(const Lane& lane) const {
  return (lane.ends[lane.blocks] & ~kBadBlock) < lane.aim && lane.blocks < most_blocks_;
}

[[gnu::always_inline]] inline std::uint64_t ScanLanes::step_slowly(Lane& lane, std::uint64_t state) const {
  const Symbol symbol = tables_.search(position_in(state), bits_at(stream_, bit_in(state)));
  if (symbol.length != 0) return (state + symbol.advance + (symbol.bits() << kPositionBits)) | symbol.mask;
  // A lane that is lost meets bad codes too, so it must go on. It leaves the block at position 0, which marks it as
  // bad.
  state = ((state + 1) & ~std::uint64_t{kLastPosition}) + (HuffmanCode::kLongest << kPositionBits);
  lane.slots[position_in(state) / kCoefficients] = state;
  return state + kCoefficients;
}

[[gnu::always_inline]] inline void ScanLanes::run_to_end_of_stretch() {
  std::array<std::uint64_t, kLanes> states;
  std::array<std::uint64_t, kLanes> streams;
  for_each_lane<kLanes>([&](auto i) { states[i] = lanes_[i].is_running ? lanes_[i].state : kParkedPosition; });

  const auto take_step = [&](auto i) __attribute__((always_inline)) {
    std::uint64_t& state = states[i];
    const std::size_t position = position_in(state);
    const ScanStep& step = tables_.step(position, streams[i]);
    lanes_[i].slots[position / kCoefficients] = state;
    if (step.is_missing()) [[unlikely]] {
      state = step_slowly(lanes_[i], state);
      streams[i] = bits_at(stream_, bit_in(state));
      return;
    }
    streams[i] <<= step.bits;
    state = (state + step.increase) | step.mask;
  };

  for (bool goes_on = true; goes_on;) {
    for_each_lane<kLanes>([&](auto i) { streams[i] = bits_at(stream_, bit_in(states[i])); });
    for_each_lane<kStepsInRound>([&](auto /*step*/)
                                     __attribute__((always_inline)) { for_each_lane<kLanes>(take_step); });
    for_each_lane<kLanes>([&](auto i) { goes_on = goes_on && position_in(states[i]) < kStretchEnd; });
  }

  for_each_lane<kLanes>([&](auto i) {
    if (lanes_[i].is_running) lanes_[i].state = states[i];
  });
}

[[gnu::always_inline]] inline void ScanLanes::report(Lane& lane) const {
  const std::size_t last = position_in(lane.state) / kCoefficients;
  lane.slots[last] = lane.state;
  std::uint32_t* const ends = lane.ends + lane.blocks;
  for (std::size_t block = 1; block <= kStretchBlocks; ++block) {
    const std::uint64_t state = lane.slots[block];
    ends[block] = static_cast<std::uint32_t>(bit_in(state)) | (state % kCoefficients == kLastPosition ? 0 : kBadBlock);
  }
  lane.blocks += kStretchBlocks;
  // What it has done beyond the stretch starts the next.
  std::copy(lane.slots.begin() + kStretchBlocks + 1, lane.slots.end(), lane.slots.begin() + 1);
  lane.state -= kStretchEnd - kStartPosition;
  lane.is_running = can_go_on(lane);
}

void ScanLanes::run() {
  while (std::ranges::any_of(lanes_, &Lane::is_running)) {
    run_tuned(*kernels_, [this] { run_to_end_of_stretch(); });
    for (Lane& lane : lanes_) {
      if (lane.is_running && position_in(lane.state) >= kStretchEnd) run_tuned(*kernels_, [&] { report(lane); });
    }
  }
}

}  // namespace dlfeed::image::jpeg
