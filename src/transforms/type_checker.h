#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/schema.h"
#include "dlfeed/transforms/regularizers.h"
#include "transforms/form.h"

namespace dlfeed::detail {

bool are_repeatable(const Steps& steps);

/// Whether an array of this shape is more likely CHW than HWC: it has at most 4 planes, of longer rows.
bool looks_channels_first(const Shape& shape);

[[noreturn]] void fail_without_boxes(std::string_view step);

/// What is known of a field's type at some point in its transforms, before any sample is read.
struct FieldType {
  FieldType(const Field& field, bool has_channels_first);

  /// The stored annotation, with the role that steps see.
  Annotation annotation() const { return {role, box_format, is_per_box}; }

  std::string name;
  Role role;
  BoxFormat box_format;
  bool is_per_box;
  bool follows_exif;
  bool is_channels_first;
  /// The shape of its arrays, while they are taken for HWC but look like CHW.
  std::optional<Shape> doubtful_shape;
  /// The field's real type, where it cannot be treated as an image. Otherwise empty.
  std::optional<Field> instead;
  std::optional<DType> dtype;
  std::optional<int> channels;
  /// A built-in transform has decoded it, so the file's metadata is gone.
  bool is_decoded = false;
  /// The step that has made it CHW, if any has.
  std::string_view tensor_since;
  /// It has been converted to floats, so later crops, flips and resizes can no longer be done before that conversion.
  bool is_scaled = false;
  /// ToTensor or Normalize has divided its levels by the highest, and nothing has shifted them since.
  bool is_in_unit_range = false;
  /// A step pads or cuts the first axis of some samples, and not of others.
  bool has_uneven_length = false;
};

/// A step that moves pixels, in a way that annotations must follow.
struct Move {
  std::string_view step;
  /// What its draws are keyed by. Empty if it moves all samples alike.
  std::optional<std::uint64_t> draw_key;
  /// It resizes, crops or pads all samples alike. A mask may have a size of its own, and so need not follow.
  bool is_fixed = false;

  friend bool operator==(const Move&, const Move&) = default;
};

/// Traces the types of fields through their transforms when a loader is built, so that a sequence that cannot work is
/// refused before any sample is read. Its checks throw ArgumentError.
class TypeChecker {
 public:
  void follow(const Steps& steps);

  /// Follows a step that runs just one of `ways`.
  void follow_one_of(std::string_view step, const std::vector<Steps>& ways);

  /// Checks that the transform is one for samples, not batches, and that a transform with its effect accepts the
  /// fields.
  void expect(std::string_view step, BuiltIn::Effect effect);
  /// Checks that the fields can be treated as images, in any layout.
  void expect_images(std::string_view step);
  /// Checks that an argument has one value, or one for each of the field's channels.
  static void expect_for_channels(std::string_view step, const FieldType& field, std::size_t values);
  void expect_fill(std::string_view step, const transforms::Fill& fill) const;

  /// Checks that the key has an image and one field of boxes.
  void expect_boxes(std::string_view step) const;
  /// For a step that boxes, keypoints and instance masks cannot follow. `advice` is a sentence.
  void refuse_annotations(std::string_view step, std::string_view advice) const;

  /// For a step that pads or cuts the first axis.
  void note_change_of_length();

  /// The fields being transformed. Empty for `batch_transforms`.
  std::vector<FieldType> fields;
  /// Where a key has an image, its fields that describe objects are here, and not in `fields`.
  std::vector<FieldType> annotations{};
  /// Whether a step may remove boxes.
  bool removes_boxes = false;

  /// The options of the batch steps so far.
  std::vector<std::pair<std::string_view, transforms::MixOptions>> mixes{};
  /// The draw key of the transforms being traced, and the moves that they apply to all the fields.
  std::uint64_t draw_key = 0;
  std::vector<Move> moves{};
  std::vector<std::string> warnings{};
  /// How many choices the step that is being followed lies in.
  int choice_depth = 0;
};

}  // namespace dlfeed::detail
