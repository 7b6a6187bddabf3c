#pragma once

#include <optional>
#include <span>

#include "image/jpeg/decode_step.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/seek_index.h"

namespace dlfeed::image::jpeg {

/// The MCUs from one restart marker to the next, or all of a file that has no such markers.
struct RestartInterval {
  std::size_t mcus;
  /// Its bits in the unstuffed stream, which has no markers.
  std::size_t begin;
  std::size_t end;
  /// The stuffed bytes and those of markers that the file has before it.
  std::size_t bytes_removed;
};

/// Makes seek points from the true ends of blocks, by reading the DC difference that follows each.
class PointMaker {
 public:
  PointMaker(const Header& header, const Tables<DecodeStep>& tables, const std::uint8_t* stream, int spacing,
             const Kernels& kernels, Scratch& scratch);

  /// Goes on to the next interval. If the last one has not had all its MCUs, there will be no index.
  void start(const RestartInterval& interval);
  /// Whether the interval has MCUs left, and all is right so far.
  bool needs_more() const { return is_sound_ && mcus_left_ > 0; }
  /// Takes `ScanLanes::ends` that start where the last ones stopped.
  void take(std::span<const std::uint32_t> ends);

  std::optional<SeekIndex> finish();

 private:
  void add_point();
  void pass_over(std::span<const std::uint32_t> ends);

  const Header& header_;
  const Tables<DecodeStep>& tables_;
  const Kernels& kernels_;
  const std::uint8_t* stream_;
  int spacing_;
  std::span<SeekPoint> points_;
  std::size_t made_ = 0;
  /// The position of the next point.
  int column_ = 0;
  std::size_t mcus_to_point_ = 0;
  /// Where the next MCU starts, and what is left of its interval.
  std::size_t bit_ = 0;
  std::size_t end_bit_ = 0;
  std::size_t mcus_left_ = 0;
  Predictors predictors_{};
  /// How many more bytes the file has before the stream's byte `counted_`.
  std::size_t counted_ = 0;
  std::size_t bytes_removed_ = 0;
  bool is_sound_ = true;
};

}  // namespace dlfeed::image::jpeg
