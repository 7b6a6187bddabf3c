// Written by hand: stb_image reads only two of the six kinds, ignores the maximum value, and copies what can be used in
// place.

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "image/codec.h"
#include "image/encode.h"

namespace dlfeed::image {
namespace {

constexpr std::string_view kOrientationComment = "# orientation ";
constexpr std::size_t kMagicBytes = 3;  // "P6" and a space.

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Reads the header as it is made, and then the samples one by one.
class Parser {
 public:
  explicit Parser(Bytes file)
      : file_(file),
        kind_(text_of(file)[1] - '0'),
        width_(number()),
        height_(number()),
        most_(is_bitmap() ? 1 : number()) {
    if (most_ == 0 || most_ > 65535) fail<SampleError>("The PNM's maximum value, {}, is not from 1 to 65535.", most_);
    ++at_;  // The one space before the samples.
  }

  ImageInfo read_info() const { return {width_, height_, /*is_slow=*/false}; }

  Pixels decode(const DecodeJob& job) {
    const Color color = kind_ % 3 == 0 ? Color::kRgb : Color::kGrey;
    const auto row_samples = static_cast<std::size_t>(width_ * channels_of(color));
    // Even as text a sample takes a byte, so this also stops a short file from claiming much memory.
    const std::size_t row_bytes =
        kind_ == 4 ? divide_up<std::size_t>(row_samples, 8) : row_samples * (is_binary() && most_ > 255 ? 2 : 1);
    if (!fits(at_, row_bytes * static_cast<std::size_t>(height_), file_.size())) fail_as_truncated();
    if (is_binary() && most_ == 255) {
      return {&file_[at_], job.size.width, job.size.height, channels_of(color), DType::kUInt8, row_bytes, color};
    }

    const bool wide = most_ > 255 && job.mode == DecodeMode::kUnchanged;
    const Canvas canvas(job.size, color, wide ? DType::kUInt16 : DType::kUInt8, job.scratch);
    for (int y = 0; y < canvas.height; ++y) {
      for (std::size_t x = 0; x < row_samples; ++x) {
        const double share = static_cast<double>(std::min(sample(x), most_)) / static_cast<double>(most_);
        if (wide) {
          canvas.writable_row<std::uint16_t>(y)[x] = static_cast<std::uint16_t>(std::nearbyint(share * 65535));
        } else {
          canvas.writable_row(y)[x] = static_cast<std::uint8_t>(std::nearbyint(share * 255));
        }
      }
      if (is_binary()) at_ += row_bytes;
    }
    return canvas;
  }

 private:
  bool is_bitmap() const { return kind_ % 3 == 1; }
  bool is_binary() const { return kind_ > 3; }

  /// Sample `x` of the current row. In a bitmap 1 is black, so it is turned round.
  std::int64_t sample(std::size_t x) {
    if (kind_ == 1) return number(1) == 0 ? 1 : 0;
    if (kind_ == 4) return 1 - packed_sample(reinterpret_cast<const std::uint8_t*>(&file_[at_]), x, 1);
    if (!is_binary()) return number();
    return most_ > 255 ? load_big_endian<std::uint16_t>(file_, at_ + 2 * x) : load<std::uint8_t>(file_, at_ + x);
  }

  std::int64_t number(int most_digits = 18) {
    const std::string_view text = text_of(file_);
    while (at_ < text.size() && (is_space(text[at_]) || text[at_] == '#')) {
      at_ = text[at_] == '#' ? text.find_first_of("\r\n", at_) : at_ + 1;
    }
    if (at_ >= text.size()) fail_as_truncated();
    if (!is_digit(text[at_])) fail<SampleError>("The PNM has no number at byte {}.", at_);
    std::int64_t value = 0;
    for (; most_digits-- > 0 && at_ < text.size() && is_digit(text[at_]); ++at_) value = 10 * value + (text[at_] - '0');
    return value;
  }

  [[noreturn]] void fail_as_truncated() const {
    fail<SampleError>("PNM data ends after {} bytes: the file is truncated.", file_.size());
  }

  Bytes file_;
  std::size_t at_ = kMagicBytes;
  int kind_;  // 1 to 3 are bitmap, grey and RGB as text; 4 to 6 are the same in binary.
  std::int64_t width_;
  std::int64_t height_;
  std::int64_t most_;
};

bool recognises(Bytes file) {
  const std::string_view text = text_of(file);
  return text.size() >= kMagicBytes && text[0] == 'P' && text[1] >= '1' && text[1] <= '6' && is_space(text[2]);
}

int orientation(Bytes file) {
  const std::string_view text = text_of(file).substr(kMagicBytes);
  if (!text.starts_with(kOrientationComment) || text.size() == kOrientationComment.size()) return 1;
  const int digit = text[kOrientationComment.size()] - '0';
  return digit >= 1 && digit <= 8 ? digit : 1;
}

}  // namespace

const Codec kPnm = {
    .name = "PNM",
    .recognises = recognises,
    .read_info = [](Bytes file) { return Parser(file).read_info(); },
    .decode = [](const DecodeJob& job) { return Parser(job.file).decode(job).crop(job.region); },
    .orientation = orientation,
};

Bytes encode_pnm(const Pixels& pixels, int orientation, Scratch& scratch) {
  const std::string header = fmt::format(
      "P{}\n{}{} {}\n255\n", pixels.channels == 1 ? 5 : 6,
      orientation == 1 ? "" : fmt::format("{}{}\n", kOrientationComment, orientation), pixels.width, pixels.height);
  const std::size_t row_bytes = pixels.row_bytes();
  const std::span<std::byte> file =
      scratch.allocate(header.size() + row_bytes * static_cast<std::size_t>(pixels.height));
  std::byte* out = std::ranges::copy(bytes_of(header), file.data()).out;
  for (int y = 0; y < pixels.height; ++y) out = std::copy_n(pixels.row<std::byte>(y), row_bytes, out);
  return file;
}

}  // namespace dlfeed::image
