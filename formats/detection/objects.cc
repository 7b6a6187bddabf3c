#include "formats/detection/objects.h"

#include <algorithm>

#include "core/limit_checks.h"

namespace dlfeed::formats::detection {
namespace {

/// The positions of the fields that are always there.
enum FixedField : std::size_t { kImageField, kBoxesField, kLabelsField, kCrowdField, kIdField };

template <typename T>
std::span<T> zeros(std::size_t count, Scratch& scratch) {
  const std::span<T> elements = scratch.allocate<T>(count);
  std::ranges::fill(elements, T{});
  return elements;
}

}  // namespace

void ObjectsDataset::set_fields(bool follows_exif, std::size_t points) {
  const Annotation per_box = {.is_per_box = true};
  schema_.fields = {{.name = "image", .kind = Kind::kImage, .follows_exif = follows_exif},
                    {"boxes", Kind::kArray, DType::kFloat32, {kVaries, 4}, {Role::kBoxes}},
                    {"labels", Kind::kArray, DType::kInt64, {kVaries}, per_box},
                    {"iscrowd", Kind::kArray, DType::kInt64, {kVaries}, per_box},
                    {"image_id", Kind::kArray, DType::kInt64}};
  const auto add_if_asked = [&](const char* name, DType dtype, const Shape& shape, Role role) {
    if (!source().asks_for(name)) return std::optional<std::size_t>();
    schema_.fields.push_back({name, Kind::kArray, dtype, shape, {.role = role, .is_per_box = true}});
    return std::optional(schema_.fields.size() - 1);
  };
  points_ = points;
  masks_ = add_if_asked("masks", DType::kUInt8, {kVaries, kVaries, kVaries}, Role::kMask);
  keypoints_ =
      add_if_asked("keypoints", DType::kFloat32, {kVaries, static_cast<std::int64_t>(points), 3}, Role::kKeypoints);
  traits_.class_field = "labels";
  traits_.has_file_per_sample = true;
}

bool ObjectsDataset::wants(const ReadContext& context, std::optional<std::size_t> field) {
  return field && std::ranges::count(context.wanted, *field) != 0;
}

bool ObjectsDataset::wants_image(const ReadContext& context) { return wants(context, kImageField); }

bool ObjectsDataset::wants_objects(const ReadContext& context) {
  return std::ranges::any_of(context.wanted,
                             [](std::size_t field) { return field != kImageField && field != kIdField; });
}

ObjectsDataset::Objects ObjectsDataset::allocate_objects(std::size_t count, std::int64_t image_id, ImageSize size,
                                                         ReadContext& context) const {
  Scratch& scratch = context.scratch;
  const auto rows = static_cast<std::int64_t>(count);
  Objects objects = {zeros<std::array<float, 4>>(count, scratch),
                     zeros<std::int64_t>(count, scratch),
                     zeros<std::int64_t>(count, scratch),
                     {},
                     {}};
  context.values[kBoxesField] = Value::array(DType::kFloat32, {rows, 4}, std::as_bytes(objects.boxes));
  context.values[kLabelsField] = Value::array(objects.labels, {rows});
  context.values[kCrowdField] = Value::array(objects.is_crowd, {rows});
  context.values[kIdField] = Value::scalar(image_id, scratch);
  if (wants(context, keypoints_)) {
    check_sample_bytes(count * points_ * 3 * sizeof(float), limits());
    objects.keypoints = zeros<float>(count * points_ * 3, scratch);
    context.values[*keypoints_] = Value::array(objects.keypoints, {rows, static_cast<std::int64_t>(points_), 3});
  }
  if (wants(context, masks_)) {
    const Shape shape = {rows, size.height, size.width};
    check_sample_bytes(shape.elements(), limits());
    objects.masks = zeros<std::uint8_t>(shape.elements(), scratch);
    context.values[*masks_] = Value::array(objects.masks, shape);
  }
  return objects;
}

}  // namespace dlfeed::formats::detection
