#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/schema.h"
#include "dlfeed/value.h"

namespace dlfeed {

/// Whether a field holds boxes or keypoints, or has a row for each box.
inline bool describes_objects(const Annotation& annotation) {
  return annotation.role == Role::kBoxes || annotation.role == Role::kKeypoints || annotation.is_per_box;
}

inline bool is_instance_masks(const Annotation& annotation) {
  return annotation.role == Role::kMask && annotation.is_per_box;
}

/// "plain", "image", "mask", "boxes" or "keypoints".
std::string_view name_of(Role role);
/// Such as "boxes as xyxy" or "one for each box". Empty for a field with no role.
std::string description_of(const Annotation& annotation);

/// The schema with those roles too. Throws ArgumentError for a field that cannot have its role.
Schema with_roles(Schema schema, const Roles& roles);
Roles roles_of(const Schema& schema);

/// The position of the first field of image files that is no mask. A dataset's annotations are taken to be that one's.
std::optional<std::size_t> annotated_image(const Schema& schema);

/// The arrays of four columns that have no role, in a dataset with images.
std::vector<std::string> possible_boxes(const Schema& schema);

/// The number of boxes in a value of that shape, if they are its rows.
std::optional<std::int64_t> box_count(const Shape& shape);

/// Throws SampleError unless a field's value has a row for each of `count` boxes.
void check_box_count(std::string_view field, const Shape& shape, std::string_view boxes, std::int64_t count);
/// Calls `check_box_count` for each field of a sample that `is_per_box`.
void check_box_counts(const Schema& schema, std::span<const Value> values);

}  // namespace dlfeed
