#include "image/decode.h"

#include <array>

#include "core/components.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "image/color.h"

namespace dlfeed::image {
namespace {

const std::array kCodecs = {&kJpeg, &kPng, &kWebp, &kAvif, &kTiff, &kGif, &kBmp, &kPnm, &kTiles};

// Leaves room in an int for padding and for several channels.
constexpr std::int64_t kLongestSide = std::int64_t{1} << 28;

const Codec* find_codec(Bytes file) {
  for (const Codec* codec : kCodecs) {
    if (codec->recognises(file)) return codec;
  }
  return nullptr;
}

/// A picture format that there is no codec for, and what its files have at `offset`.
struct Signature {
  std::string_view format;
  std::size_t offset;
  std::string_view bytes;
};

constexpr std::array<Signature, 10> kUndecodable = {{{"HEIC", 4, "ftyphei"},
                                                     {"HEIC", 4, "ftyphev"},
                                                     {"HEIC or another HEIF", 4, "ftypmif1"},
                                                     {"HEIC or another HEIF", 4, "ftypmsf1"},
                                                     {"JPEG 2000", 4, "jP  \r\n"},
                                                     {"JPEG 2000", 0, "\xFF\x4F\xFF\x51"},
                                                     {"JPEG XL", 4, "JXL \r\n"},
                                                     {"JPEG XL", 0, "\xFF\x0A"},
                                                     {"OpenEXR", 0, "v/1\x01"},
                                                     {"DICOM", 128, "DICM"}}};

[[noreturn]] void fail_on_unknown_format(Bytes file) {
  for (const auto& [format, offset, bytes] : kUndecodable) {
    if (offset < file.size() && text_of(file).substr(offset).starts_with(bytes))
      fail<SampleError>("Its format is {}, which dlfeed cannot decode. Convert it to JPEG or PNG.", format);
  }
  fail<SampleError>("It is not an image: its {} bytes do not start like any of {}.", file.size(),
                    quoted_list(kCodecs, [](const Codec* codec) { return codec->name; }));
}

}  // namespace

Encoded::Encoded(Bytes file, const Limits& limits, const detail::SeekAids& aids, DecodeStats* stats)
    : file_(file), limits_(&limits), aids_(aids), stats_(stats), codec_(find_codec(file)) {
  if (file.empty()) fail<SampleError>("The image is empty: it has no bytes.");
  if (codec_ == nullptr) fail_on_unknown_format(file);
  if (!codec_->missing_component.empty()) fail_without(codec_->missing_component);
  const auto [width, height, is_slow] = codec_->read_info(file);
  is_slow_ = is_slow;
  if (width > 0 && height > 0 &&
      static_cast<std::uint64_t>(width) > limits.pixels / static_cast<std::uint64_t>(height)) {
    fail<SampleError>("The {} image claims {}x{} pixels, {}", codec_->name, width, height,
                      over_limit("pixels", limits.pixels));
  }
  if (width <= 0 || height <= 0 || width > kLongestSide || height > kLongestSide) {
    fail<SampleError>("The {} image claims {}x{} pixels, which cannot be decoded.", codec_->name, width, height);
  }
  size_ = {static_cast<int>(height), static_cast<int>(width)};
}

Pixels Encoded::run_codec(DecodeMode mode, const Rect& region, RowSink* sink, Scratch& scratch) const {
  const DecodeJob job = {
      file_, size_, region, mode, *limits_, scratch, sink, aids_, stats_ != nullptr ? &stats_->jpeg : nullptr};
  if (stats_ == nullptr || !is_slow_) return codec_->decode(job);
  const detail::TimePoint start = detail::kRealClock.now();
  const Pixels pixels = codec_->decode(job);
  ++stats_->slow_images;
  stats_->slow_time += detail::kRealClock.now() - start;
  return pixels;
}

Pixels Encoded::decode(DecodeMode mode, const Rect& region, Scratch& scratch) const {
  return convert(run_codec(mode, region, nullptr, scratch), mode, scratch);
}

void Encoded::decode(DecodeMode mode, const Rect& region, RowSink& sink, Scratch& scratch) const {
  const Pixels pixels = run_codec(mode, region, &sink, scratch);
  if (pixels.data != nullptr) sink.take({convert(pixels, mode, scratch)}, 0);
}

bool is_image(Bytes file) {
  const Codec* codec = find_codec(file);
  if (codec == nullptr) return false;
  if (!codec->missing_component.empty()) return true;
  try {
    const ImageInfo info = codec->read_info(file);
    return info.width > 0 && info.height > 0;
  } catch (const SampleError&) {
    return false;
  }
}

}  // namespace dlfeed::image
