#include "image/jpeg/scan.h"

#include <algorithm>

#include "image/jpeg/point_maker.h"
#include "image/jpeg/scan_lanes.h"

namespace dlfeed::image::jpeg {
namespace {

using Ends = std::span<const std::uint32_t>;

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

/// Unstuffs the stream into `out`. Empty unless its markers are the restart markers that are due, and then the end of
/// the image.
std::span<const RestartInterval> unstuff_intervals(const Header& header, std::uint8_t* out, const Kernels& kernels,
                                                   Scratch& scratch) {
  constexpr std::size_t kRestartMarkers = 8;
  const std::size_t mcus = header.restart_interval != 0 ? header.restart_interval : header.mcus();
  const std::span intervals = scratch.allocate<RestartInterval>(divide_up(header.mcus(), mcus));
  std::size_t read = 0;
  std::size_t written = 0;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    const Bytes rest = header.stream.subspan(read);
    const Unstuffed done =
        kernels.unstuff(reinterpret_cast<const std::uint8_t*>(rest.data()), rest.size(), out + written);
    const std::size_t due = i + 1 == intervals.size() ? std::size_t{kEndOfImage} : kFirstRestart + i % kRestartMarkers;
    if (done.written == 0 || !starts_with_marker(rest.subspan(done.read), due)) return {};
    intervals[i] = {std::min(mcus, header.mcus() - i * mcus), 8 * written, 8 * (written + done.written),
                    read - written};
    read += done.read + kMarkerBytes;
    written += done.written;
  }
  return intervals;
}

/// Each of these intervals is known to start at an MCU, so each gets a lane of its own.
void scan_side_by_side(std::span<const RestartInterval> intervals, std::size_t mcu_blocks, ScanLanes& lanes,
                       PointMaker& points) {
  constexpr std::size_t kMostPaddingBits = 7;
  lanes.begin(intervals[0].begin);
  for (std::size_t lane = 0; lane < intervals.size(); ++lane) {
    lanes.place(lane, intervals[lane].begin, intervals[lane].mcus * mcu_blocks);
    lanes.aim(lane, intervals[lane].end - kMostPaddingBits);
  }
  lanes.run();
  for (std::size_t lane = 0; lane < intervals.size(); ++lane) {
    points.start(intervals[lane]);
    points.take(lanes.ends(lane));
  }
}

void scan_in_relays(const RestartInterval& interval, std::size_t mcu_blocks, ScanLanes& lanes, PointMaker& points) {
  Relay relay(lanes, mcu_blocks, interval.end);
  points.start(interval);
  for (std::size_t bit = interval.begin; bit < interval.end && points.needs_more();) bit = relay.run(bit, points);
}

}  // namespace

std::optional<SeekIndex> scan(const Header& header, const Codes& codes, const Tables<DecodeStep>& tables, int spacing,
                              const Kernels& kernels, Scratch& scratch) {
  // A block takes two bits or more. This also keeps a header that lies from costing memory.
  const std::size_t blocks = header.mcu_blocks() * header.mcus();
  if (blocks > 4 * header.stream.size()) return std::nullopt;

  std::uint8_t* const stream =
      scratch.allocate<std::uint8_t>(header.stream.size() + ScanStep::kMostBytesInStretch).data();
  std::span<const RestartInterval> intervals = unstuff_intervals(header, stream, kernels, scratch);
  if (intervals.empty()) return std::nullopt;

  ScanLanes& lanes =
      ScanLanes::make(header, codes, stream, std::min(blocks, Relay::kLongestLegBits / 2), kernels, scratch);
  PointMaker points(header, tables, stream, spacing, kernels, scratch);
  const auto is_long = [](const RestartInterval& each) { return each.end - each.begin > Relay::kLongestLegBits; };
  while (!intervals.empty()) {
    const std::span next = intervals.first(std::min(intervals.size(), ScanLanes::kLanes));
    const std::span short_ones(next.begin(), std::ranges::find_if(next, is_long));
    if (short_ones.size() > 1) {
      scan_side_by_side(short_ones, header.mcu_blocks(), lanes, points);
    } else {
      scan_in_relays(intervals[0], header.mcu_blocks(), lanes, points);
    }
    intervals = intervals.subspan(std::max<std::size_t>(short_ones.size(), 1));
  }
  return points.finish();
}

}  // namespace dlfeed::image::jpeg
