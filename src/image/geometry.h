#pragma once

#include <optional>

#include "image/pixels.h"

namespace dlfeed::image {

/// Pillow's resampling filters. The first three are those of `Interpolation`.
enum class Filter : std::uint8_t { kNearest, kBilinear, kBicubic, kLanczos, kBox, kHamming };

inline Filter filter_of(Interpolation interpolation) { return static_cast<Filter>(interpolation); }

/// The part of an axis that a resize spreads over its output, in pixels. Unlike a crop, it may end within a pixel, and
/// the filter still reads the neighbours outside it.
struct Interval {
  float begin = 0;
  float end = 0;
};

/// What crops, flips and one resize do to one axis of an image. However many there were, they come to: take a span of
/// the source, mirror it or not, resize it, take a window of that, and mirror it or not.
class Axis {
 public:
  struct Span {
    int start = 0;
    int length = 0;
    bool mirrored = false;
  };

  explicit Axis(int length = 0) : source_{0, length}, resized_(length), window_{0, length} {}

  int length() const { return window_.length; }
  bool is_resized() const { return resized_ != source_.length || part_; }

  /// `start` and `length` are in the coordinates of the result so far.
  void crop(int start, int length) {
    window_.start += window_.mirrored ? window_.length - start - length : start;
    window_.length = length;
  }

  void flip() { window_.mirrored = !window_.mirrored; }

  /// The axis must not be resized already. A `part` needs a filter other than nearest.
  void resize(int length, std::optional<Interval> part = std::nullopt) {
    part_ = part;
    source_.start += source_.mirrored ? source_.length - window_.start - window_.length : window_.start;
    source_.length = window_.length;
    source_.mirrored = source_.mirrored != window_.mirrored;
    resized_ = length;
    window_ = {0, length};
  }

  /// A span of the source that holds all that the result shows.
  Span reach() const {
    Axis whole = *this;
    if (!is_resized()) whole.resize(length());
    return whole.source_;
  }

  const Span& source() const { return source_; }
  int resized_length() const { return resized_; }
  const Span& window() const { return window_; }
  const std::optional<Interval>& part() const { return part_; }

 private:
  Span source_;
  int resized_;
  Span window_;
  std::optional<Interval> part_;
};

struct Geometry {
  explicit Geometry(Size source = 0) : x(source.width), y(source.height) {}

  Size size() const { return {y.length(), x.length()}; }
  bool is_resized() const { return x.is_resized() || y.is_resized(); }
  Rect reach() const { return {x.reach().start, y.reach().start, x.reach().length, y.reach().length}; }

  /// Whether it leaves a source of this size as it is.
  bool keeps(Size source) const {
    const auto keeps_axis = [](const Axis& axis, int length) {
      return !axis.is_resized() && axis.length() == length && !axis.reach().mirrored;
    };
    return keeps_axis(x, source.width) && keeps_axis(y, source.height);
  }

  /// The order of the two passes shows in the rounding. The default is Pillow's rule since version 13.
  bool resizes_height_first() const {
    if (height_first) return *height_first;
    const std::int64_t fewer_rows = y.source().length - y.resized_length();
    const std::int64_t fewer_columns = x.source().length - x.resized_length();
    return fewer_rows > 0 && fewer_rows > 2 * fewer_columns;
  }

  Axis x;
  Axis y;
  Filter filter = Filter::kNearest;
  std::optional<bool> height_first;
};

}  // namespace dlfeed::image
