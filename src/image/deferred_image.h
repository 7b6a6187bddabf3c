#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "core/seek_aids.h"
#include "image/affine.h"
#include "image/geometry.h"
#include "image/planes.h"

namespace dlfeed::image {

/// A grey or RGB image of uint8 whose crops, flips and one resize are only noted. It stands in for one of Pillow's, and
/// gives the same bytes.
///
/// Unlike a transform's `LazyImage` it owns its memory, so it outlives any scratch memory. Copies share their source,
/// which never changes, so they are cheap and safe from many threads.
class DeferredImage {
 public:
  /// Empty unless our JPEG decoder accepts the file. `owner` keeps the bytes alive.
  static std::optional<DeferredImage> of_jpeg(Bytes file, std::shared_ptr<const void> owner,
                                              const detail::SeekMemory& memory, Scratch& scratch);
  /// `owner` keeps the pixels alive.
  DeferredImage(const Pixels& pixels, std::shared_ptr<const void> owner);
  /// Copies the planes.
  explicit DeferredImage(const Planes& planes);

  Size size() const;
  int channels() const { return channels_; }
  bool is_resized() const { return geometry_.is_resized(); }
  /// For a JPEG: whether its row starts were remembered, and its EXIF orientation, from 1 to 8.
  bool was_remembered() const;
  int orientation() const;

  /// `rect` lies within `size`.
  void crop(const Rect& rect);
  void flip_horizontally() { x().flip(); }
  void flip_vertically() { y().flip(); }
  /// Swaps rows and columns.
  void transpose() { is_transposed_ = !is_transposed_; }

  struct Resize {
    Size size;
    Filter filter;
    /// The parts of the two axes that the result shows, unless it shows all.
    std::optional<Interval> columns;
    std::optional<Interval> rows;
    bool height_first;
  };
  /// The image must not be resized already.
  void resize(const Resize& resize);
  /// Gives a grey image three equal channels.
  void convert_to_rgb(Scratch& scratch);

  /// These two do the noted work. They throw SampleError in the rare case that our decoder declines a file only now.
  /// The planes live as long as this image and the scratch memory, and must not be changed.
  Planes planes(Scratch& scratch) const;
  void write(const Target& target, Scratch& scratch) const;

  /// Whether `planes` has no work to do.
  bool is_rendered() const;

 private:
  struct Jpeg {
    Bytes file;
    std::uint64_t checksum;
    std::shared_ptr<const std::vector<std::byte>> seek_index;
    bool was_remembered;
  };

  DeferredImage(const Jpeg& jpeg, Size size, int channels, std::shared_ptr<const void> owner)
      : source_(jpeg), owner_(std::move(owner)), channels_(channels), geometry_(size) {}

  Axis& x() { return is_transposed_ ? geometry_.y : geometry_.x; }
  Axis& y() { return is_transposed_ ? geometry_.x : geometry_.y; }
  void write_untransposed(const Target& target, Scratch& scratch) const;

  std::variant<Jpeg, Pixels, Planes> source_;
  std::shared_ptr<const void> owner_;
  int channels_;
  /// On the axes of the source. The transposition comes after it.
  Geometry geometry_;
  bool is_transposed_ = false;
};

}  // namespace dlfeed::image
