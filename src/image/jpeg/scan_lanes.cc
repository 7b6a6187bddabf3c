#include "image/jpeg/scan_lanes.h"

#include <algorithm>

#include "image/jpeg/lanes.h"

namespace dlfeed::image::jpeg {
namespace {

constexpr std::size_t kStretchEnd = position_after(ScanStep::kStretchBlocks);

std::size_t position_in(std::uint32_t state) { return state >> kPlaceBits; }
std::uint32_t bit_in(std::uint32_t state) { return state % (1U << kPlaceBits); }
std::uint32_t state_of(std::size_t position, std::size_t bit) {
  return static_cast<std::uint32_t>(position << kPlaceBits | bit);
}

}  // namespace

ScanLanes& ScanLanes::make(const Header& header, const Codes& codes, const std::uint8_t* stream,
                           std::size_t most_blocks, const Kernels& kernels, Scratch& scratch) {
  ScanLanes& lanes = scratch.allocate<ScanLanes>(1)[0];
  lanes.stream_ = stream;
  lanes.most_blocks_ = most_blocks;
  lanes.kernels_ = &kernels;
  for (Lane& lane : lanes.lanes_) {
    lane.ends = scratch.allocate<std::uint32_t>(1 + most_blocks + ScanStep::kStretchBlocks).data();
    lane.is_running = false;
  }
  run_tuned(kernels, [&] { lanes.tables_.build(header, codes); });
  return lanes;
}

void ScanLanes::place(std::size_t lane, std::size_t bit, std::size_t blocks) {
  lanes_[lane].skipped = round_up(blocks, ScanStep::kStretchBlocks) - blocks;
  lanes_[lane].state = state_of(position_after(lanes_[lane].skipped), bit - 8 * first_byte_);
  lanes_[lane].ends[0] = static_cast<std::uint32_t>(bit);
  lanes_[lane].blocks = 0;
}

bool ScanLanes::aim(std::size_t lane, std::size_t bit) {
  lanes_[lane].aim = bit;
  return lanes_[lane].is_running = can_go_on(lanes_[lane]);
}

bool ScanLanes::can_go_on(const Lane& lane) const {
  return bit_of(lane.ends[lane.blocks]) < lane.aim && lane.blocks < most_blocks_;
}

[[gnu::always_inline]] inline std::uint32_t ScanLanes::take_missing_step(Lane& lane, std::uint32_t state) const {
  const Symbol symbol = tables_.search(position_in(state), bits_at(stream_ + first_byte_, bit_in(state)));
  if (symbol.length != 0) return (state + ScanStep::of(symbol).increase) | ScanStep::of(symbol).mask;
  // A lane that is lost meets bad codes too, so it must go on. It leaves the block at position 0, which marks it as
  // bad.
  const std::size_t block = (position_in(state) + 1) / kCoefficients;
  lane.slots[block] = state_of(block * kCoefficients, bit_in(state) + HuffmanCode::kLongest);
  return lane.slots[block] + state_of(kCoefficients, 0);
}

[[gnu::always_inline]] inline void ScanLanes::run_to_end_of_stretch() {
  const std::uint8_t* const stream = stream_ + first_byte_;
  std::array<std::uint32_t, kLanes> states;
  std::array<std::uint64_t, kLanes> streams;
  for_each_lane<kLanes>(
      [&](auto i) { states[i] = lanes_[i].is_running ? lanes_[i].state : state_of(kParkedPosition, 0); });

  for (bool goes_on = true; goes_on;) {
    for_each_lane<kLanes>([&](auto i) { streams[i] = bits_at(stream, bit_in(states[i])); });
    for_each_lane<kStepsInRound * kLanes>([&](auto turn) __attribute__((always_inline)) {
      constexpr std::size_t kLane = turn % kLanes;
      std::uint32_t& state = states[kLane];
      const ScanStep& step = tables_.step(position_in(state), streams[kLane]);
      lanes_[kLane].slots[position_in(state) / kCoefficients] = state;
      streams[kLane] <<= step.increase % 64;
      state = (state + step.increase) | step.mask;
      if constexpr (turn / kLanes == kStepsInRound - 1) {
        if (step.increase == 0 && lanes_[kLane].is_running) [[unlikely]]
          state = take_missing_step(lanes_[kLane], state);
      }
    });
    for_each_lane<kLanes>([&](auto i) { goes_on = goes_on && states[i] < state_of(kStretchEnd, 0); });
  }

  for_each_lane<kLanes>([&](auto i) {
    if (lanes_[i].is_running) lanes_[i].state = states[i];
  });
}

[[gnu::always_inline]] inline void ScanLanes::report(Lane& lane) const {
  lane.slots[position_in(lane.state) / kCoefficients] = lane.state;
  const auto first_bit = static_cast<std::uint32_t>(8 * first_byte_);
  std::uint32_t* __restrict const ends = lane.ends + lane.blocks;
  const std::size_t skipped = std::exchange(lane.skipped, 0);
  for (std::size_t block = 1; block <= ScanStep::kStretchBlocks - skipped; ++block) {
    const std::uint32_t state = lane.slots[skipped + block];
    ends[block] = (first_bit + bit_in(state)) | ((~state & state_of(kLastPosition, 0)) == 0 ? 0 : kBadBlock);
  }
  lane.blocks += ScanStep::kStretchBlocks - skipped;
  // What it has done beyond the stretch starts the next.
  std::copy(lane.slots.begin() + ScanStep::kStretchBlocks + 1, lane.slots.end(), lane.slots.begin() + 1);
  lane.state -= state_of(kStretchEnd - kStartPosition, 0);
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
