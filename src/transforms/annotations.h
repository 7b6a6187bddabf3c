#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "transforms/coordinates.h"
#include "transforms/plan.h"

namespace dlfeed::detail {

geometry::Boxes boxes_of(Plan& plan);
geometry::Keypoints keypoints_of(Plan& plan);

/// The fields of a key, divided into those that are pixels and those that describe the objects in them.
class Annotations {
 public:
  /// `followers` are outside the key, but have a row for each of its boxes.
  Annotations(std::span<Plan* const> key, std::span<Plan* const> followers);

  /// Whether the key has fields of both kinds. Otherwise all its fields go through its steps alike.
  bool are_present() const { return !images_.empty() && !moving_.empty(); }
  /// Images, and masks that cover a whole image.
  std::span<Plan* const> images() const { return images_; }
  /// The key's other fields, which follow the geometry.
  std::span<Plan* const> moving() const { return moving_; }

  /// Makes boxes and keypoints float32, so that their type does not depend on which steps are drawn.
  void convert_to_floats() const;
  /// Throws SampleError unless all fields that should have a row for each box do.
  void check_box_counts() const;

  /// The key's boxes. Throws ArgumentError unless `context` has one field of them, with a box in each row.
  static Plan& boxes_in(const TransformContext& context, std::string_view step);
  /// Removes the boxes that are not `kept`, and their rows of the other fields.
  void keep_boxes(std::span<const bool> kept) const;

 private:
  std::vector<Plan*> images_;
  std::vector<Plan*> moving_;
  std::vector<Plan*> boxes_;
  std::vector<Plan*> per_box_;
};

/// A field's value once its image has been resized. It is the same value for a field with no role.
Value resize_annotation(const Field& field, const Value& value, image::Size from, image::Size to, const Limits& limits,
                        Scratch& scratch);

}  // namespace dlfeed::detail
