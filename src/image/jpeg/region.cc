#include "image/jpeg/region.h"

#include <algorithm>

#include "image/jpeg/entropy.h"

namespace dlfeed::image::jpeg {
namespace {

/// A band's samples should stay in the cache until they are used, and its rows should keep all lanes busy.
int rows_in_band(const Rect& mcus, const Header& header) {
  constexpr std::size_t kBandBytes = std::size_t{256} << 10;
  const std::size_t row_bytes = static_cast<std::size_t>(mcus.width) * header.mcu_blocks() * kCoefficients;
  const std::size_t rows = round_up(std::max<std::size_t>(kBandBytes / row_bytes, 1), EntropyDecoder::kLanes);
  return std::min(static_cast<int>(rows), mcus.height);
}

}  // namespace

Rect mcus_around(const Rect& region, const Header& header) {
  const int left = std::max(region.left - (header.across - 1), 0) / header.mcu_width();
  const int top = std::max(region.top - (header.down - 1), 0) / header.mcu_height();
  const int right = divide_up(region.left + region.width + header.across - 1, header.mcu_width());
  const int bottom = divide_up(region.top + region.height + header.down - 1, header.mcu_height());
  return {left, top, std::min(right, header.columns()) - left, std::min(bottom, header.rows()) - top};
}

RegionDecoder::RegionDecoder(const Header& header, const Rect& region, McuSource& source, const Kernels& kernels,
                             Scratch& scratch)
    : header_(header),
      region_(region),
      source_(source),
      kernels_(kernels),
      mcus_(mcus_around(region, header)),
      band_rows_(rows_in_band(mcus_, header)),
      next_mcu_row_(mcus_.top),
      y_(region.top) {
  for (std::size_t c = 0; c < header.component_count; ++c) {
    // The spare bytes after each row are also those before the next, for the edges of chroma.
    const std::size_t stride =
        round_up<std::size_t>(mcus_.width * (c == 0 ? header.mcu_width() : kBlockSide) + 2, kColorSlack);
    const int rows = std::min(band_rows_ + 1, mcus_.height) * (c == 0 ? header.mcu_height() : kBlockSide);
    std::uint8_t* const data =
        scratch.allocate<std::uint8_t>(stride * static_cast<std::size_t>(rows) + kColorSlack).data();
    planes_[c] = {data + kColorSlack, stride, rows};
  }
}

bool RegionDecoder::transform(Stretch stretch) const {
  const std::size_t mcu_blocks = header_.mcu_blocks();
  const int unwanted = std::clamp(mcus_.left - stretch.column, 0, stretch.mcus);
  stretch.coefficients =
      std::fill_n(stretch.coefficients, static_cast<std::size_t>(unwanted) * mcu_blocks * kCoefficients, 0);
  if (unwanted == stretch.mcus) return true;

  const auto column = static_cast<std::size_t>(stretch.column + unwanted - mcus_.left);
  std::array<BlockTarget, kMostBlocksInMcu> targets;
  BlockTarget* target = targets.data();
  for (std::size_t c = 0; c < header_.component_count; ++c) {
    const Plane& plane = planes_[c];
    const auto width = static_cast<std::size_t>(c == 0 ? header_.mcu_width() : kBlockSide);
    const int height = c == 0 ? header_.mcu_height() : kBlockSide;
    std::uint8_t* const corner = plane.row((stretch.row - mcus_.top) * height) + column * width;
    for (std::size_t y = 0; y < static_cast<std::size_t>(height); y += kBlockSide) {
      for (std::size_t x = 0; x < width; x += kBlockSide) {
        *target++ = {header_.components[c].quantiser.data(), corner + y * plane.stride + x, width, plane.stride};
      }
    }
  }
  return kernels_.idct(
      {stretch.coefficients, static_cast<std::size_t>(stretch.mcus - unwanted), targets.data(), mcu_blocks});
}

// At the picture's edges upsampling repeats the last real sample, and not the padding of the block.
void RegionDecoder::repeat_chroma_edges(int top, int bottom) const {
  const int count = std::min(mcus_.width * kBlockSide, divide_up(header_.width, 2) - mcus_.left * kBlockSide);
  for (std::size_t c = 1; c < header_.component_count; ++c) {
    for (int y = (top - mcus_.top) * kBlockSide; y < (bottom - mcus_.top) * kBlockSide; ++y) {
      std::uint8_t* const row = planes_[c].row(y);
      row[-1] = row[0];
      row[count] = row[count - 1];
    }
  }
}

bool RegionDecoder::decode_band() {
  const int top = next_mcu_row_;
  next_mcu_row_ = std::min(top + band_rows_, mcus_.top + mcus_.height);
  if (!source_.decode(top, next_mcu_row_, [this](const Stretch& stretch) { return transform(stretch); })) return false;
  if (header_.across == 2) repeat_chroma_edges(top, next_mcu_row_);
  return true;
}

bool RegionDecoder::write_row(std::uint8_t* out) {
  const int y = y_++;
  const bool is_half_height = header_.down == 2;
  const int near = is_half_height ? y / 2 : y;
  const int far = is_half_height ? std::clamp(y % 2 == 0 ? near - 1 : near + 1, 0, (header_.height - 1) / 2) : y;
  while (std::max(near, far) >= next_mcu_row_ * kBlockSide) {
    if (!decode_band()) return false;
  }

  const std::size_t x = static_cast<std::size_t>(region_.left - mcus_.left * header_.mcu_width()) - lead();
  const std::size_t count = lead() + static_cast<std::size_t>(region_.width);
  const std::uint8_t* const luma = planes_[0].row(y - mcus_.top * header_.mcu_height()) + x;
  if (header_.component_count == 1) {
    std::memcpy(out, luma, count);
    return true;
  }
  const auto chroma = [&](std::size_t c, int row) {
    return planes_[c].row(row - mcus_.top * kBlockSide) + (header_.across == 2 ? x / 2 : x);
  };
  kernels_.to_rgb({.luma = luma,
                   .near = {chroma(1, near), chroma(2, near)},
                   .far = {chroma(1, far), chroma(2, far)},
                   .is_half_width = header_.across == 2,
                   .is_half_height = is_half_height,
                   .is_odd_row = y % 2 != 0,
                   .count = count,
                   .out = out,
                   .plane_stride = plane_bytes()});
  return true;
}

}  // namespace dlfeed::image::jpeg
