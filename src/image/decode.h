#pragma once

#include "core/bytes.h"
#include "dlfeed/limits.h"
#include "image/codec.h"
#include "image/orientation.h"
#include "image/pixels.h"

namespace dlfeed::image {

/// An image file whose format is known, and whose size is within the limits. Every fault is a SampleError.
class Encoded {
 public:
  /// Tells the format from the content, and reads only the header. The file, the limits and `stats` must outlive this
  /// object.
  Encoded(Bytes file, const Limits& limits, const detail::SeekAids& aids = {}, JpegStats* stats = nullptr);

  const Codec& codec() const { return *codec_; }
  Size size() const { return size_; }
  /// Whether a region is likely to cost no more than its share of the whole.
  bool can_seek() const { return !aids_.stored_index.empty(); }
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
  Bytes file_;
  const Limits* limits_;
  detail::SeekAids aids_;
  JpegStats* stats_;
  const Codec* codec_;
  Size size_ = 0;
};

/// Whether `file` starts with a valid header of an image format.
bool is_image(Bytes file);

}  // namespace dlfeed::image
