#include "core/roles.h"

#include <algorithm>
#include <array>
#include <map>

#include "core/fail.h"
#include "core/fields.h"

namespace dlfeed {
namespace {

constexpr std::array<std::string_view, 3> kBoxFormatNames = {"xyxy", "xywh", "cxcywh"};

bool is_boxes(const Field& field) { return field.annotation.role == Role::kBoxes; }

/// A field that has held only empty lists may still get any shape.
bool has_only_empty_lists(const Field& field) { return field.kind == Kind::kArray && field.shape == Shape{0}; }

bool may_have_columns(const Field& field, std::int64_t least, std::int64_t most) {
  if (field.kind != Kind::kArray || field.shape.empty() || field.dtype >= DType::kComplex64) return false;
  const std::int64_t columns = field.shape[field.shape.size() - 1];
  return columns == kVaries || (columns >= least && columns <= most);
}

void check_role(const Field& field) {
  const auto require = [&](bool holds, std::string_view option, std::string_view needed) {
    if (!holds && !has_only_empty_lists(field))
      fail<ArgumentError>("`{}` names '{}', which is {}. It must be {}.", option, field.name, type_of(field), needed);
  };
  const Annotation& annotation = field.annotation;
  if (annotation.role == Role::kBoxes) require(may_have_columns(field, 4, 4), "boxes", "an array of 4 columns");
  if (annotation.role == Role::kKeypoints)
    require(may_have_columns(field, 2, 3), "keypoints", "an array of 2 columns, or 3 with the visibility");
  if (annotation.role == Role::kMask)
    require(field.kind != Kind::kText && field.kind != Kind::kTextList, "masks", "an image or an array");
  if (annotation.is_per_box)
    require(field.kind == Kind::kArray && !field.shape.empty(), "per_box", "an array with a row for each box");
  if (is_instance_masks(annotation)) require(field.shape.size() == 3, "masks", "N, H, W to have one for each box");
}

}  // namespace

std::string_view name_of(BoxFormat format) { return kBoxFormatNames.at(static_cast<std::size_t>(format)); }

BoxFormat box_format_named(std::string_view name) {
  const auto* const found = std::ranges::find(kBoxFormatNames, name);
  if (found == kBoxFormatNames.end())
    fail<ArgumentError>("There is no format of boxes '{}'. There are {}.", name,
                        quoted_list(kBoxFormatNames, std::identity()));
  return static_cast<BoxFormat>(found - kBoxFormatNames.begin());
}

std::string_view name_of(Role role) {
  constexpr std::array<std::string_view, 5> kNames = {"plain", "image", "mask", "boxes", "keypoints"};
  return kNames.at(static_cast<std::size_t>(role));
}

std::string description_of(const Annotation& annotation) {
  if (annotation.role == Role::kBoxes) return fmt::format("boxes as {}", name_of(annotation.box_format));
  if (annotation.role == Role::kPlain) return annotation.is_per_box ? "one for each box" : "";
  return fmt::format("{}{}", name_of(annotation.role), annotation.is_per_box ? " for each box" : "");
}

Schema with_roles(Schema schema, const Roles& roles) {
  const auto annotation_of = [&](const std::string& name) -> Annotation& {
    return schema.fields[schema.position_of(name)].annotation;
  };
  std::map<std::string, Role> given;
  const auto give = [&](const std::string& name, Role role) {
    if (const Role first = given.emplace(name, role).first->second; first != role)
      fail<ArgumentError>("'{}' cannot be both {} and {}.", name, name_of(first), name_of(role));
    annotation_of(name).role = role;
  };
  for (const auto& [name, format] : roles.boxes) {
    give(name, Role::kBoxes);
    annotation_of(name).box_format = format;
  }
  for (const std::string& name : roles.keypoints) give(name, Role::kKeypoints);
  for (const std::string& name : roles.masks) give(name, Role::kMask);
  for (const std::string& name : roles.per_box) annotation_of(name).is_per_box = true;
  for (Field& field : schema.fields) {
    if (is_boxes(field)) field.annotation.is_per_box = false;
    check_role(field);
  }
  const auto boxes = std::ranges::count_if(schema.fields, is_boxes);
  const bool has_per_box = !roles_of(schema).per_box.empty();
  if ((boxes == 0 && !roles.per_box.empty()) || (boxes > 1 && has_per_box))
    fail<ArgumentError>("`per_box` needs one field of `boxes` to go with, and there are {}.", boxes);
  return schema;
}

Roles roles_of(const Schema& schema) {
  Roles roles;
  for (const Field& field : schema.fields) {
    if (is_boxes(field)) roles.boxes.emplace(field.name, field.annotation.box_format);
    if (field.annotation.role == Role::kKeypoints) roles.keypoints.push_back(field.name);
    if (field.annotation.role == Role::kMask) roles.masks.push_back(field.name);
    if (field.annotation.is_per_box) roles.per_box.push_back(field.name);
  }
  return roles;
}

std::optional<std::size_t> annotated_image(const Schema& schema) {
  const auto image = std::ranges::find_if(schema.fields, [](const Field& field) {
    return field.kind == Kind::kImage && field.annotation.role != Role::kMask;
  });
  return image == schema.fields.end() ? std::nullopt : std::optional<std::size_t>(image - schema.fields.begin());
}

std::vector<std::string> possible_boxes(const Schema& schema) {
  std::vector<std::string> names;
  if (!annotated_image(schema)) return names;
  for (const Field& field : schema.fields) {
    // A table does not say how long its inner lists are.
    const bool is_named_so = field.name.find("box") != std::string::npos;
    const bool has_four = may_have_columns(field, 4, 4) && (is_named_so || field.shape[field.shape.size() - 1] == 4);
    if (has_four && field.shape.size() <= 2 && field.annotation == Annotation()) names.push_back(field.name);
  }
  return names;
}

std::optional<std::int64_t> box_count(const Shape& shape) {
  return shape.size() == 2 || shape == Shape{0} ? std::optional(shape[0]) : std::nullopt;
}

void check_box_count(std::string_view field, const Shape& shape, std::string_view boxes, std::int64_t count) {
  if (!shape.empty() && shape[0] == count) return;
  fail<SampleError>("'{}' needs a row for each of the {} in '{}', but has the shape {}.", field, count, boxes,
                    to_string(shape));
}

void check_box_counts(const Schema& schema, std::span<const Value> values) {
  const auto boxes = std::ranges::find_if(schema.fields, is_boxes);
  if (boxes == schema.fields.end()) return;
  const std::optional<std::int64_t> count = box_count(values[boxes - schema.fields.begin()].shape());
  for (std::size_t i = 0; count && i < values.size(); ++i) {
    if (schema.fields[i].annotation.is_per_box)
      check_box_count(schema.fields[i].name, values[i].shape(), boxes->name, *count);
  }
}

}  // namespace dlfeed
