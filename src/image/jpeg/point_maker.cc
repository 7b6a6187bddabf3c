#include "image/jpeg/point_maker.h"

#include <algorithm>

#include "image/jpeg/scan_lanes.h"

namespace dlfeed::image::jpeg {

PointMaker::PointMaker(const Header& header, const Tables<DecodeStep>& tables, const std::uint8_t* stream, int spacing,
                       const Kernels& kernels, Scratch& scratch)
    : header_(header),
      tables_(tables),
      kernels_(kernels),
      stream_(stream),
      spacing_(spacing),
      points_(scratch.allocate<SeekPoint>(SeekIndex::point_count(header, spacing))) {}

void PointMaker::start(const RestartInterval& interval) {
  is_sound_ = is_sound_ && mcus_left_ == 0;
  bit_ = interval.begin;
  end_bit_ = interval.end;
  mcus_left_ = interval.mcus;
  predictors_ = {};
  counted_ = interval.begin / 8;
  bytes_removed_ = interval.bytes_removed;
}

void PointMaker::add_point() {
  is_sound_ = is_sound_ && SeekPoint::can_hold(predictors_);
  if (!is_sound_) return;
  bytes_removed_ += kernels_.count_stuffing(stream_ + counted_, bit_ / 8 - counted_);
  counted_ = bit_ / 8;
  points_[made_++] = {bit_ + 8 * bytes_removed_, predictors_};
  const int mcus = std::min(spacing_, header_.columns() - column_);
  mcus_to_point_ = static_cast<std::size_t>(mcus);
  column_ = column_ + mcus == header_.columns() ? 0 : column_ + mcus;
}

[[gnu::always_inline]] inline void PointMaker::pass_over(std::span<const std::uint32_t> ends) {
  const std::size_t luma_blocks = header_.luma_blocks();
  const bool has_chroma = header_.component_count > 1;
  Predictors predictors = predictors_;
  std::uint32_t all_ends = ends.back();
  for (std::size_t block = 0; block + 1 < ends.size();) {
    const auto difference = [&](std::size_t in_mcu) {
      all_ends |= ends[block];
      const std::uint64_t stream = bits_at(stream_, bit_of(ends[block++]));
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
  bit_ = bit_of(ends.back());
  is_sound_ = is_sound_ && (all_ends & kBadBlock) == 0 && bit_ <= end_bit_;
}

void PointMaker::take(std::span<const std::uint32_t> ends) {
  const std::size_t mcu_blocks = header_.mcu_blocks();
  for (std::size_t mcus = (ends.size() - 1) / mcu_blocks; mcus > 0 && needs_more();) {
    if (mcus_to_point_ == 0) add_point();
    const std::size_t some = std::min({mcus, mcus_to_point_, mcus_left_});
    run_tuned(kernels_, [&] { pass_over(ends.first(some * mcu_blocks + 1)); });
    ends = ends.subspan(some * mcu_blocks);
    mcus -= some;
    mcus_to_point_ -= some;
    mcus_left_ -= some;
  }
}

std::optional<SeekIndex> PointMaker::finish() {
  if (mcus_left_ != 0) return std::nullopt;
  add_point();
  return is_sound_ ? std::optional(SeekIndex{spacing_, points_}) : std::nullopt;
}

}  // namespace dlfeed::image::jpeg
