#pragma once

#include <array>
#include <optional>

#include "formats/format.h"

namespace dlfeed::formats::detection {

/// The base of the readers of images with objects. It has their fields, and the arrays of a sample.
class ObjectsDataset : public StoredDataset {
 protected:
  /// The arrays of one sample, for the reader to fill. They start as zeros.
  struct Objects {
    std::span<std::array<float, 4>> boxes;
    std::span<std::int64_t> labels;
    std::span<std::int64_t> is_crowd;
    /// Each object's points, as x, y and visibility. Empty unless they are wanted.
    std::span<float> keypoints;
    /// Each object's pixels. Empty unless they are wanted.
    std::span<std::uint8_t> masks;
  };

  using StoredDataset::StoredDataset;

  /// `points` is the number of an object's keypoints. Those and masks are fields only where the user asks for them.
  void set_fields(bool follows_exif, std::size_t points);

  static bool wants_image(const ReadContext& context);
  bool wants_masks(const ReadContext& context) const { return wants(context, masks_); }
  /// Whether the context wants any field that has a row for each object.
  static bool wants_objects(const ReadContext& context);

  /// Sets all values of the context but the image.
  Objects allocate_objects(std::size_t count, std::int64_t image_id, ImageSize size, ReadContext& context) const;

  std::size_t points() const { return points_; }

 private:
  static bool wants(const ReadContext& context, std::optional<std::size_t> field);

  std::size_t points_ = 0;
  std::optional<std::size_t> masks_;
  std::optional<std::size_t> keypoints_;
};

}  // namespace dlfeed::formats::detection
