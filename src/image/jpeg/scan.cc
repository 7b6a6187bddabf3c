#include "image/jpeg/scan.h"

#include <algorithm>

#include "image/jpeg/scan_lanes.h"

namespace dlfeed::image::jpeg {
namespace {

using Ends = std::span<const std::uint32_t>;

std::size_t bit_of(std::uint32_t end) { return end & ~kBadBlock; }

/// Makes seek points from the true ends of blocks, by reading the DC difference that follows each.
class PointMaker {
 public:
  PointMaker(const Header& header, const Tables<DecodeStep>& tables, std::span<const std::uint8_t> stream, int spacing,
             const Kernels& kernels, Scratch& scratch)
      : header_(header),
        tables_(tables),
        kernels_(kernels),
        stream_(stream),
        spacing_(spacing),
        points_(scratch.allocate<SeekPoint>(SeekIndex::point_count(header, spacing))) {}

  bool needs_more() const { return is_sound_ && made_ < points_.size(); }
  std::optional<SeekIndex> index() const {
    return is_sound_ && made_ == points_.size() ? std::optional(SeekIndex{spacing_, points_}) : std::nullopt;
  }

  /// `ends` starts where the last ones stopped.
  void take(Ends ends) {
    const std::size_t mcu_blocks = header_.mcu_blocks();
    for (std::size_t mcus = (ends.size() - 1) / mcu_blocks; needs_more();) {
      if (mcus_to_point_ == 0) add_point(bit_of(ends[0]));
      if (mcus == 0 || !needs_more()) return;
      const std::size_t some = std::min(mcus, mcus_to_point_);
      run_tuned(kernels_, [&] { pass_over(ends.first(some * mcu_blocks + 1)); });
      ends = ends.subspan(some * mcu_blocks);
      mcus -= some;
      mcus_to_point_ -= some;
    }
  }

 private:
  void add_point(std::size_t bit) {
    is_sound_ = is_sound_ && bit <= 8 * stream_.size() && SeekPoint::can_hold(predictors_);
    if (!is_sound_) return;
    stuffing_ += kernels_.count_stuffing(stream_.data() + counted_, bit / 8 - counted_);
    counted_ = bit / 8;
    points_[made_++] = {bit + 8 * stuffing_, predictors_};
    const int mcus = std::min(spacing_, header_.columns() - column_);
    mcus_to_point_ = static_cast<std::size_t>(mcus);
    column_ = column_ + mcus == header_.columns() ? 0 : column_ + mcus;
  }

  [[gnu::always_inline]] void pass_over(Ends ends) {
    const std::size_t luma_blocks = header_.luma_blocks();
    const bool has_chroma = header_.component_count > 1;
    Predictors predictors = predictors_;
    std::uint32_t all_ends = ends.back();
    for (std::size_t block = 0; block + 1 < ends.size();) {
      const auto difference = [&](std::size_t in_mcu) {
        all_ends |= ends[block];
        const std::uint64_t stream = bits_at(stream_.data(), bit_of(ends[block++]));
        const DecodeStep& step = tables_.step(position_after(in_mcu), stream);
        if (step.is_missing()) [[unlikely]]
          return tables_.search(position_after(in_mcu), stream).value_in(stream);
        return int{step.value_in(stream)};
      };
      for (std::size_t i = 0; i < luma_blocks; ++i) predictors[0] += difference(0);
      if (!has_chroma) continue;
      predictors[1] += difference(luma_blocks);
      predictors[2] += difference(luma_blocks + 1);
    }
    predictors_ = predictors;
    is_sound_ = (all_ends & kBadBlock) == 0;
  }

  const Header& header_;
  const Tables<DecodeStep>& tables_;
  const Kernels& kernels_;
  std::span<const std::uint8_t> stream_;
  int spacing_;
  std::span<SeekPoint> points_;
  std::size_t made_ = 0;
  /// The position of the next point.
  int column_ = 0;
  std::size_t mcus_to_point_ = 0;
  Predictors predictors_{};
  /// How many bytes the file has stuffed in among the first `counted_` of the stream.
  std::size_t counted_ = 0;
  std::size_t stuffing_ = 0;
  bool is_sound_ = true;
};

/// Only the first lane is known to start at an MCU. The others decode nonsense at first, but a Huffman stream soon
/// falls into step again. Once a lane ends an MCU at the same bit as the true lane before it, it is true from there on.
class Relay {
 public:
  static constexpr std::size_t kLongestLegBits = ScanLanes::kRangeBits / ScanLanes::kLanes;

  Relay(ScanLanes& lanes, std::size_t mcu_blocks, std::size_t stream_bits)
      : lanes_(lanes), mcu_blocks_(mcu_blocks), stream_bits_(stream_bits) {}

  /// `start` is the true start of an MCU, and so is the later bit that it returns.
  std::size_t run(std::size_t start, PointMaker& points) {
    constexpr std::size_t kShortestLegBits = 4096;
    // Most lanes fall into step within this.
    constexpr std::size_t kOverlapBits = 1024;
    const std::size_t left = stream_bits_ - start;
    const std::size_t count = std::clamp<std::size_t>(left / kShortestLegBits, 1, ScanLanes::kLanes);
    const std::size_t leg = std::min(left / count, kLongestLegBits);
    lanes_.begin(start);
    end_ = std::min(start + ScanLanes::kRangeBits, stream_bits_);
    for (std::size_t lane = 0; lane < count; ++lane) {
      lanes_.place(lane, start + lane * leg);
      lanes_.aim(lane, std::min(start + (lane + 1) * leg + kOverlapBits, end_));
    }
    lanes_.run();

    std::size_t true_lane = 0;
    std::size_t true_from = 0;
    for (std::size_t lane = 1; lane < count; ++lane) {
      const std::optional<Meeting> meeting = meet(true_lane, true_from, lane);
      if (!meeting) continue;
      points.take(lanes_.ends(true_lane).first(meeting->in_true + 1).subspan(true_from));
      true_lane = lane;
      true_from = meeting->in_next;
    }
    points.take(lanes_.ends(true_lane).subspan(true_from));
    return bit_of(lanes_.ends(true_lane).back());
  }

 private:
  /// In blocks from each lane's start.
  struct Meeting {
    std::size_t in_true;
    std::size_t in_next;
  };

  /// The true lane goes on alone for as long as it takes. So a lane that never falls into step costs only time.
  std::optional<Meeting> meet(std::size_t true_lane, std::size_t true_from, std::size_t next_lane) {
    const Ends next = lanes_.ends(next_lane);
    Ends known = lanes_.ends(true_lane);
    Meeting at = {known.size() - 1, 0};
    while (at.in_true > true_from && bit_of(known[at.in_true]) > next[0]) at.in_true -= mcu_blocks_;
    while (at.in_next < next.size()) {
      if (at.in_true >= known.size()) {
        if (!lanes_.aim(true_lane, std::min(bit_of(known.back()) + 1, end_))) break;
        lanes_.run();
        known = lanes_.ends(true_lane);
      }
      if (known[at.in_true] == next[at.in_next]) return at;
      (bit_of(known[at.in_true]) < bit_of(next[at.in_next]) ? at.in_true : at.in_next) += mcu_blocks_;
    }
    return std::nullopt;
  }

  ScanLanes& lanes_;
  std::size_t mcu_blocks_;
  std::size_t stream_bits_;
  /// The end of this run, in bits.
  std::size_t end_ = 0;
};

}  // namespace

std::optional<SeekIndex> scan(const Header& header, const Codes& codes, const Tables<DecodeStep>& tables, int spacing,
                              const Kernels& kernels, Scratch& scratch) {
  // A block takes two bits or more. This also keeps a header that lies from costing memory.
  const std::size_t blocks =
      header.mcu_blocks() * static_cast<std::size_t>(header.columns()) * static_cast<std::size_t>(header.rows());
  if (blocks > 4 * header.stream.size()) return std::nullopt;

  std::uint8_t* const stream =
      scratch.allocate<std::uint8_t>(header.stream.size() + ScanStep::kMostBytesInStretch).data();
  const Unstuffed unstuffed =
      kernels.unstuff(reinterpret_cast<const std::uint8_t*>(header.stream.data()), header.stream.size(), stream);
  if (!text_of(header.stream.subspan(unstuffed.read)).starts_with("\xFF\xD9")) return std::nullopt;

  const std::size_t bits = 8 * unstuffed.written;
  ScanLanes& lanes =
      ScanLanes::make(header, codes, stream, std::min(blocks, Relay::kLongestLegBits / 2), kernels, scratch);
  Relay relay(lanes, header.mcu_blocks(), bits);
  PointMaker points(header, tables, {stream, unstuffed.written}, spacing, kernels, scratch);
  for (std::size_t bit = 0; bit < bits && points.needs_more();) bit = relay.run(bit, points);
  return points.index();
}

}  // namespace dlfeed::image::jpeg
