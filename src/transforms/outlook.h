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

/// Whether an array of this shape is more likely CHW than HWC: it has at most 4 planes, of longer rows.
bool looks_channels_first(const Shape& shape);

/// What is known of a field at some point in its steps, before any sample is read.
struct Prospect {
  Prospect(const Field& field, FieldRole role);

  std::string name;
  bool is_mask;
  bool is_channels_first;
  /// The shape of its arrays, while they are taken for HWC but look like CHW.
  std::optional<Shape> doubtful_shape;
  /// Where it cannot be taken for an image, what it is instead.
  std::optional<Field> instead;
  std::optional<DType> dtype;
  std::optional<int> channels;
  /// One of our steps has had it as an image, so what its file says beside the pixels is gone.
  bool is_decoded = false;
  /// The step that has made it CHW, if any has.
  std::string_view tensor_since;
  /// Its floats have been worked out, so crops, flips and resizes can no longer go ahead of them.
  bool is_scaled = false;
  /// ToTensor or Normalize has divided its levels by the highest, and nothing has shifted them since.
  bool is_in_unit_range = false;
};

/// A step that moves pixels, in a way that a mask must follow.
struct Move {
  std::string_view step;
  /// What its draws are keyed by. Empty if it moves all samples alike.
  std::optional<std::uint64_t> draw_key;

  friend bool operator==(const Move&, const Move&) = default;
};

/// Follows steps when a loader is built, so that an order that cannot work is refused then. It throws ArgumentError.
class Outlook {
 public:
  void follow(const Steps& steps);

  void note_motion(const BuiltIn& step);

  /// Follows a step that runs just one of `ways`.
  void follow_one_of(std::string_view step, const std::vector<Steps>& ways);

  /// That the step is one for samples, and that a step of its role can take the fields.
  void expect(std::string_view step, BuiltIn::Role role);
  /// That the fields can be taken for images, in whatever layout.
  void expect_images(std::string_view step);
  /// That a list has one value, or one for each of the field's channels.
  static void expect_for_channels(std::string_view step, const Prospect& field, std::size_t values);
  void expect_fill(std::string_view step, const transforms::Fill& fill) const;

  /// Empty for `batch_transforms`.
  std::vector<Prospect> fields;
  /// No step so far is the user's own.
  bool is_native = true;
  /// The options of the batch steps so far.
  std::vector<std::pair<std::string_view, transforms::MixOptions>> mixes{};
  /// That of the steps being followed, and how they may move all the fields.
  std::uint64_t draw_key = 0;
  std::vector<Move> moves{};
  std::vector<std::string> warnings{};
  /// How many choices the step that is being followed lies in.
  int choice_depth = 0;
};

}  // namespace dlfeed::detail
