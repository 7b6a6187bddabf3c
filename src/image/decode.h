#pragma once

#include "core/bytes.h"
#include "core/clock.h"
#include "dlfeed/limits.h"
#include "image/codec.h"
#include "image/orientation.h"
#include "image/pixels.h"

namespace dlfeed::image {

/// What a thread's decoding adds to `Stats`.
struct DecodeStats {
  JpegStats jpeg{};
  std::uint64_t slow_images = 0;
  Seconds slow_time{};

  DecodeStats& operator+=(const DecodeStats& more) {
    jpeg += more.jpeg;
    slow_images += more.slow_images;
    slow_time += more.slow_time;
    return *this;
  }
};

/// An image file whose format is known, and whose size is within the limits. Every fault is a SampleError.
class Encoded {
 public:
  /// Tells the format from the content, and reads only the header. The file, the limits and `stats` must outlive this
  /// object.
  Encoded(Bytes file, const Limits& limits, const detail::SeekAids& aids = {}, DecodeStats* stats = nullptr);

  Bytes file() const { return file_; }
  const Codec& codec() const { return *codec_; }
  Size size() const { return size_; }
  bool is_slow() const { return is_slow_; }
  /// Whether a region is likely to cost no more than its share of the whole.
  bool can_seek() const { return codec_ == &kTiles || (!aids_.stored_index.empty() && !is_slow_); }
  /// The EXIF orientation, from 1 to 8.
  int orientation() const { return codec_->orientation != nullptr ? codec_->orientation(file_) : 1; }

  /// Its size once it has been turned by its EXIF, if it `follows_exif`.
  Size shown_size(bool follows_exif) const { return follows_exif ? upright_size(size_, orientation()) : size_; }

  /// The pixels of a region are those of the whole image at that place. They may point into the file.
  Pixels decode(DecodeMode mode, const Rect& region, Scratch& scratch) const;
  Pixels decode(DecodeMode mode, Scratch& scratch) const {
    return decode(mode, {0, 0, size_.width, size_.height}, scratch);
  }

  /// Streams the region's rows to `sink`. `mode` is RGB or grey.
  void decode(DecodeMode mode, const Rect& region, RowSink& sink, Scratch& scratch) const;

 private:
  Pixels run_codec(DecodeMode mode, const Rect& region, RowSink* sink, Scratch& scratch) const;

  Bytes file_;
  const Limits* limits_;
  detail::SeekAids aids_;
  DecodeStats* stats_;
  const Codec* codec_;
  Size size_ = 0;
  bool is_slow_ = false;
};

/// Whether `file` starts with a valid header of an image format.
bool is_image(Bytes file);

}  // namespace dlfeed::image
