#include "image/jpeg/entropy.h"

#include <algorithm>
#include <bit>

#include "image/jpeg/lanes.h"

namespace dlfeed::image::jpeg {
namespace {

/// Passes over the bits that have been taken, and loads the next, with no branch.
[[gnu::always_inline]] inline void refill(std::uint64_t& stream, const std::uint8_t*& input) {
  const auto taken = static_cast<unsigned>(__builtin_ctzll(stream));
  input += taken / 8;
  stream = (bits_at(input, 0) | 1) << (taken % 8);
}

}  // namespace

EntropyDecoder& EntropyDecoder::make(const Header& header, const Codes& codes, const Kernels& kernels,
                                     Scratch& scratch) {
  EntropyDecoder& decoder = scratch.allocate<EntropyDecoder>(1)[0];
  decoder.header_ = &header;
  decoder.kernels_ = &kernels;
  decoder.stretch_mcus_ = static_cast<int>(DecodeStep::kStretchBlocks / header.mcu_blocks());
  run_tuned(kernels, [&] { decoder.tables_.build(header, codes); });
  return decoder;
}

void EntropyDecoder::reserve(std::size_t bits, Scratch& scratch) {
  piece_bytes_ = bits / 8 + 3;
  for (Lane& lane : lanes_)
    lane.buffer = scratch.allocate<std::uint8_t>(piece_bytes_ + DecodeStep::kMostBytesInStretch).data();
  for (auto& coefficients : coefficients_) std::fill_n(coefficients.begin(), DecodeStep::kLanePositions, 0);
}

void EntropyDecoder::start(std::span<const Piece> pieces) {
  next_piece_ = pieces.data();
  end_piece_ = pieces.data() + pieces.size();
  reported_ = kLanes;
  for (std::size_t number = 0; number < kLanes; ++number) take_piece(number);
}

int EntropyDecoder::mcus_in_stretch(const Lane& lane) const {
  return std::min(stretch_mcus_, lane.end_column - lane.column);
}

void EntropyDecoder::take_piece(std::size_t number) {
  Lane& lane = lanes_[number];
  if (next_piece_ == end_piece_) {
    lane.input = lane.buffer;
    lane.piece = nullptr;
    lane.stream = 1;
    lane.position = kParkedPosition;
    lane.limit = kStartPosition;
    return;
  }
  lane.piece = next_piece_++;
  lane.column = lane.piece->column;
  seek(lane, lane.piece->start.bit(), lane.piece->start.predictors());
}

void EntropyDecoder::seek(Lane& lane, std::size_t bit, const Predictors& predictors) const {
  const Piece& piece = *lane.piece;
  // With the last bit's byte, and what may be stuffed in after that.
  const std::size_t end = std::min(piece.end_bit / 8 + 2, header_->stream.size());
  const std::size_t begin = std::min(bit / 8, end);
  const auto* const stream = reinterpret_cast<const std::uint8_t*>(header_->stream.data());
  lane.after_restart = begin + kernels_->unstuff(stream + begin, end - begin, lane.buffer).read + kMarkerBytes;
  lane.end_column = piece.end_column;
  if (const auto interval = static_cast<int>(header_->restart_interval); interval != 0) {
    const int mcu = piece.row * header_->columns() + lane.column;
    lane.end_column = std::min(lane.end_column, lane.column + interval - mcu % interval);
  }
  lane.input = lane.buffer;
  lane.stream = std::uint64_t{1} << (bit % 8);
  lane.predictors = predictors;
  lane.position = kStartPosition;
  lane.limit = position_after(static_cast<std::size_t>(mcus_in_stretch(lane)) * header_->mcu_blocks());
}

// The lane has gone a few steps beyond its stretch. Those belong to its next stretch, or to nothing.
void EntropyDecoder::go_on(std::size_t number) {
  Lane& lane = lanes_[number];
  std::int16_t* const first = &coefficients_[number][kStartPosition + 1];
  std::int16_t* const beyond = &coefficients_[number][lane.limit + 1];
  lane.column += mcus_in_stretch(lane);
  const bool is_done = lane.column == lane.end_column;
  for (std::size_t at = 0; lane.limit + at < lane.position; at += kCoefficients) {
    if (!is_done) std::copy_n(beyond + at, kCoefficients, first + at);
    std::fill_n(beyond + at, kCoefficients, 0);
  }
  if (lane.column == lane.piece->end_column) return take_piece(number);
  if (is_done) return seek(lane, 8 * lane.after_restart, Predictors{});
  lane.position -= lane.limit - kStartPosition;
  lane.limit = position_after(static_cast<std::size_t>(mcus_in_stretch(lane)) * header_->mcu_blocks());
  // Only a false index lets a lane leave its piece.
  lane.input = std::min<const std::uint8_t*>(lane.input, lane.buffer + piece_bytes_);
}

template <std::size_t kLane>
[[gnu::always_inline]] inline void EntropyDecoder::take_step(std::uint64_t& stream, std::size_t& position) {
  const DecodeStep step = tables_.step(position, stream);
  coefficients_[kLane][position + 1] = step.before[0];  // NOLINT(bugprone-signed-char-misuse): these are numbers.
  coefficients_[kLane][position + 2] = step.before[1];  // NOLINT(bugprone-signed-char-misuse)
  position = (position + step.advance) | step.mask;
  coefficients_[kLane][position] = step.value_in(stream);
  stream <<= (64 - step.shift) % 64;
}

// The same in 13 instructions, where GCC and Clang take 20 or more. This is a third of all the work on an image.
template <std::size_t kLane>
[[gnu::always_inline]] inline void EntropyDecoder::take_step_with_avx2(std::uint64_t& stream, std::size_t& position) {
#ifdef __x86_64__
  constexpr std::size_t kTables = offsetof(EntropyDecoder, tables_);
  constexpr std::size_t kOut = offsetof(EntropyDecoder, coefficients_) + kLane * sizeof(coefficients_[0]);
  std::size_t step = 0;
  std::size_t shift = 0;
  std::size_t value = 0;
  asm("movzwl    %c[places](%[self], %[position], 2), %k[shift]  \n"
      "shrx      %[shift], %[stream], %[step]                    \n"
      "add       %[shift], %[step]                               \n"
      "vpmovsxbw %c[steps] + 4(%[self], %[step], 8), %%xmm0      \n"  // before
      "vmovd     %%xmm0, %c[out] + 2(%[self], %[position], 2)    \n"
      "addw      %c[steps] + 2(%[self], %[step], 8), %w[position]\n"  // advance
      "orb       %c[steps] + 1(%[self], %[step], 8), %b[position]\n"  // mask
      "movzbl    %c[steps](%[self], %[step], 8), %k[shift]       \n"
      "shrx      %[shift], %[stream], %[value]                   \n"
      "addw      %c[steps] + 6(%[self], %[step], 8), %w[value]   \n"  // bias
      "movw      %w[value], %c[out](%[self], %[position], 2)     \n"
      "neg       %k[shift]                                       \n"
      "shlx      %[shift], %[stream], %[stream]                  \n"
      : [stream] "+r"(stream), [position] "+r"(position), [step] "=&r"(step), [shift] "=&r"(shift), [value] "=&r"(value)
      : [self] "r"(this), [places] "i"(kTables + Tables<DecodeStep>::places_offset()),
        [steps] "i"(kTables + Tables<DecodeStep>::steps_offset()), [out] "i"(kOut)
      : "xmm0", "cc", "memory");
#else
  take_step<kLane>(stream, position);
#endif
}

[[gnu::always_inline]] inline void EntropyDecoder::take_missing_step(std::size_t number, std::uint64_t& stream,
                                                                     std::size_t& position) {
  refill(stream, lanes_[number].input);
  position -= DecodeStep::kStall;
  const Symbol symbol = tables_.search(position, stream);
  position = (position + symbol.advance) | symbol.mask;
  coefficients_[number][position] = static_cast<std::int16_t>(symbol.value_in(stream));
  stream <<= symbol.bits();
}

template <bool kHasAvx2>
[[gnu::always_inline]] inline void EntropyDecoder::run_lanes() {
  std::array<std::uint64_t, kLanes> streams;
  std::array<std::size_t, kLanes> positions;
  for_each_lane<kLanes>([&](auto i) {
    streams[i] = lanes_[i].stream;
    positions[i] = lanes_[i].position;
  });

  bool goes_on = true;
  while (goes_on) {
    for_each_lane<kLanes>([&](auto i) { refill(streams[i], lanes_[i].input); });
    for_each_lane<kStepsInRound * kLanes>([&](auto turn) __attribute__((always_inline)) {
      constexpr std::size_t kLane = turn % kLanes;
      kHasAvx2 ? take_step_with_avx2<kLane>(streams[kLane], positions[kLane])
               : take_step<kLane>(streams[kLane], positions[kLane]);
    });
    for_each_lane<kLanes>([&](auto i) __attribute__((always_inline)) {
      if (positions[i] < lanes_[i].limit) [[likely]]
        return;
      if (positions[i] >= DecodeStep::kStall) take_missing_step(i, streams[i], positions[i]);
      if (positions[i] >= lanes_[i].limit) goes_on = false;
    });
  }

  for_each_lane<kLanes>([&](auto i) {
    lanes_[i].stream = streams[i];
    lanes_[i].position = positions[i];
  });
}

void EntropyDecoder::sum_dc_differences(Lane& lane, const Stretch& stretch) const {
  Predictors predictors = lane.predictors;
  std::int16_t* block = stretch.coefficients;
  const auto add = [&](int& predictor) {
    *block = static_cast<std::int16_t>(predictor + *block);
    predictor = *block;
    block += kCoefficients;
  };
  const std::size_t luma_blocks = header_->luma_blocks();
  const bool has_chroma = header_->component_count > 1;
  for (int mcu = 0; mcu < stretch.mcus; ++mcu) {
    for (std::size_t i = 0; i < luma_blocks; ++i) add(predictors[0]);
    if (!has_chroma) continue;
    add(predictors[1]);
    add(predictors[2]);
  }
  lane.predictors = predictors;
}

std::optional<Stretch> EntropyDecoder::next() {
  if (reported_ != kLanes) go_on(reported_);
  const auto has_finished = [](const Lane& lane) { return lane.position >= lane.limit; };
  if (std::ranges::all_of(lanes_, [](const Lane& lane) { return lane.piece == nullptr; })) return std::nullopt;
  if (std::ranges::none_of(lanes_, has_finished)) {
    kernels_->has_avx2 ? run_tuned(*kernels_, [this] { run_lanes<true>(); }) : run_lanes<false>();
  }

  reported_ = static_cast<std::size_t>(std::ranges::find_if(lanes_, has_finished) - lanes_.begin());
  Lane& lane = lanes_[reported_];
  const Stretch stretch = {lane.piece->row, lane.column, mcus_in_stretch(lane),
                           &coefficients_[reported_][kStartPosition + 1]};
  sum_dc_differences(lane, stretch);
  return stretch;
}

}  // namespace dlfeed::image::jpeg
