#include "transforms/type_checker.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/fields.h"
#include "core/roles.h"
#include "transforms/fill.h"

namespace dlfeed::detail {

bool are_repeatable(const Steps& steps) {
  return std::ranges::all_of(steps, [](const Step& step) { return step.transform().is_repeatable(); });
}

bool looks_channels_first(const Shape& shape) {
  constexpr std::int64_t kMostChannels = 4;
  return shape.size() == 3 && shape[0] != kVaries && shape[0] <= kMostChannels &&
         (shape[2] == kVaries || shape[2] > kMostChannels);
}

void fail_without_boxes(std::string_view step) {
  fail<ArgumentError>(
      R"({} needs an image and one field of boxes, under a key such as ("image", "boxes"). The loader's `boxes` says which field holds them.)",
      step);
}

FieldType::FieldType(const Field& field, bool has_channels_first)
    : name(field.name),
      role(field.annotation.role),
      box_format(field.annotation.box_format),
      is_per_box(field.annotation.is_per_box),
      follows_exif(field.follows_exif),
      is_channels_first(has_channels_first) {
  const std::size_t axes = field.shape.size();
  const bool has_image_axes =
      field.kind == Kind::kArray && (axes == 2 || axes == 3) && !describes_objects(field.annotation);
  if (role == Role::kPlain && (field.kind == Kind::kImage || has_image_axes)) role = Role::kImage;
  if (field.kind == Kind::kImage) {
    if (role == Role::kMask) return;
    dtype = DType::kUInt8;
    channels = 3;
  } else if (has_image_axes) {
    dtype = field.dtype;
    const std::int64_t count = axes == 2 ? 1 : field.shape[is_channels_first ? 0 : 2];
    if (count != kVaries) channels = static_cast<int>(count);
    if (!is_channels_first && looks_channels_first(field.shape)) doubtful_shape = field.shape;
  } else {
    instead = field;
    if (field.kind == Kind::kArray) dtype = field.dtype;
  }
}

void BuiltIn::check_types(TypeChecker& checker) const { checker.expect(name(), effect()); }

void BuiltIn::infer_types(TypeChecker& checker) const {
  check_types(checker);
  if (motion_ == Motion::kRandom || (motion_ != Motion::kNone && checker.choice_depth > 0)) {
    checker.moves.push_back({name_, checker.draw_key});
  } else if (motion_ != Motion::kNone) {
    checker.moves.push_back({name_, std::nullopt, motion_ == Motion::kFixed});
  }
  for (FieldType& field : checker.fields) field.is_decoded = !field.instead;
}

void TypeChecker::follow(const Steps& steps) {
  for (const Step& step : steps) step.transform().infer_types(*this);
}

void TypeChecker::follow_one_of(std::string_view step, const std::vector<Steps>& ways) {
  const std::vector<FieldType> before = fields;
  ++choice_depth;
  follow(ways.front());
  for (std::size_t way = 1; way < ways.size(); ++way) {
    const std::vector<FieldType> others = std::exchange(fields, before);
    follow(ways[way]);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      FieldType& field = fields[i];
      if (field.tensor_since.empty() != others[i].tensor_since.empty()) {
        fail<ArgumentError>("{} would make only some samples of '{}' CHW. Put {} after it.", step, field.name,
                            std::max(field.tensor_since, others[i].tensor_since));
      }
      if (!others[i].instead) field.instead.reset();
      if (field.dtype != others[i].dtype) field.dtype.reset();
      if (field.channels != others[i].channels) field.channels.reset();
      field.is_scaled = field.is_scaled || others[i].is_scaled;
      field.has_uneven_length = field.has_uneven_length || others[i].has_uneven_length;
    }
  }
  --choice_depth;
}

void TypeChecker::expect_boxes(std::string_view step) const {
  if (std::ranges::count(annotations, Role::kBoxes, &FieldType::role) != 1) fail_without_boxes(step);
}

void TypeChecker::refuse_annotations(std::string_view step, std::string_view advice) const {
  if (!annotations.empty()) fail<ArgumentError>("'{}' cannot follow {}. {}", annotations[0].name, step, advice);
}

void TypeChecker::note_change_of_length() {
  for (FieldType& field : fields) field.has_uneven_length = field.has_uneven_length || choice_depth > 0;
}

void TypeChecker::expect_images(std::string_view step) {
  expect(step, BuiltIn::Effect::kOther);
  for (FieldType& field : fields) {
    if (const std::optional<Shape> shape = std::exchange(field.doubtful_shape, std::nullopt)) {
      warnings.push_back(fmt::format(
          R"({0} takes '{1}' for HWC, though its shape {2} looks like CHW. If it is, set channels_first=["{1}"].)",
          step, field.name, to_string(*shape)));
    }
    if (describes_objects(field.annotation())) {
      fail<ArgumentError>(
          R"({0} needs the image that '{1}' belongs to. Put both under one key, such as ("image", "{1}").)", step,
          field.name);
    }
    if (!field.instead) continue;
    fail<ArgumentError>(
        "{} needs an image, or an HW or HWC array, but '{}' is {}.{}", step, field.name, type_of(*field.instead),
        field.instead->kind == Kind::kBytes ? " Put Decode before it if these are an image's bytes." : "");
  }
}

void TypeChecker::expect(std::string_view step, BuiltIn::Effect effect) {
  using enum BuiltIn::Effect;
  if (fields.empty()) fail<ArgumentError>("{} works on samples. Put it in `transforms`, not `batch_transforms`.", step);
  if (effect == kOther) return;
  expect_images(step);
  for (const FieldType& field : fields) {
    if (!field.tensor_since.empty() && (effect != kLazyGeometry || field.is_scaled)) {
      fail<ArgumentError>(
          "{} cannot take the CHW tensor that {} has made of '{}'. Put it before ToTensor or Normalize.", step,
          field.tensor_since, field.name);
    }
    if (effect != kColor || is_annotation(field.role)) continue;
    if (field.dtype.value_or(DType::kUInt8) != DType::kUInt8) {
      fail<ArgumentError>("{} needs uint8, but '{}' is {} there. Put it before any Cast, or name the field in `masks`.",
                          step, field.name, name_of(*field.dtype));
    }
    if (const int channels = field.channels.value_or(1); channels != 1 && channels != 3) {
      fail<ArgumentError>("{} needs a grey or RGB image, HW or HWC, but '{}' has {} channels.", step, field.name,
                          channels);
    }
  }
}

void TypeChecker::expect_for_channels(std::string_view step, const FieldType& field, std::size_t values) {
  if (field.channels) check_for_channels(step, field.name, values, *field.channels);
}

void TypeChecker::expect_fill(std::string_view step, const transforms::Fill& fill) const {
  for (const auto& [name, values] : fill.fields) {
    if (std::ranges::count(fields, name, &FieldType::name) != 0) continue;
    if (std::ranges::count(annotations, name, &FieldType::name) != 0)
      fail<ArgumentError>("{}'s fill names '{}', which takes none. Instance masks are filled with 0.", step, name);
    fail<ArgumentError>("{}'s fill names '{}', but the step is for {}.", step, name,
                        quoted_list(fields, [](const FieldType& field) { return field.name; }));
  }
  for (const FieldType& field : fields) {
    const std::span<const double> values = fill_for(fill, field.name, field.role);
    if (field.role == Role::kMask && values.size() > 1 && values.data() == fill.values.data() && fields.size() > 1) {
      fail<ArgumentError>("{}'s fill is a colour, which the mask '{}' cannot take. Give it a fill of its own, by name.",
                          step, field.name);
    }
    expect_for_channels(step, field, values.size());
    if (field.dtype) check_fits(step, field.name, values, *field.dtype);
  }
}

}  // namespace dlfeed::detail

void dlfeed::Transform::infer_types(detail::TypeChecker& checker) const {
  if (checker.fields.empty()) {
    fail<ArgumentError>(
        "batch_transforms takes MixUp, CutMix and choices among them. Call a function of your own in the training "
        "loop.");
  }
  for (detail::FieldType& field : checker.fields) {
    field.is_decoded = field.is_in_unit_range = false;
    field.doubtful_shape.reset();
    field.instead.reset();
    field.dtype.reset();
    field.channels.reset();
    field.is_scaled = !field.tensor_since.empty();
  }
}
