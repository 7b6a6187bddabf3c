#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/schema.h"
#include "dlfeed/transforms/regularizers.h"

namespace dlfeed::detail {

/// What is known of a field at some point in its steps, before any sample is read.
struct Prospect {
  Prospect(const Field& field, bool is_a_mask);

  std::string name;
  bool is_mask;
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
};

/// Follows steps when a loader is built, so that an order that cannot work is refused then. It throws ArgumentError.
class Outlook {
 public:
  void follow(const Steps& steps);

  /// Follows a step that runs just one of `ways`.
  void follow_one_of(std::string_view step, const std::vector<Steps>& ways);

  /// That the step is one for samples, and that a step of its role can take the fields.
  void expect(std::string_view step, BuiltIn::Role role) const;
  /// That the fields can be taken for images, in whatever layout.
  void expect_images(std::string_view step) const;
  /// That a list has one value, or one for each of the field's channels.
  static void expect_for_channels(std::string_view step, const Prospect& field, std::size_t values);
  void expect_fill(std::string_view step, const transforms::Fill& fill) const;

  /// Empty for `batch_transforms`.
  std::vector<Prospect> fields;
  /// No step so far is the user's own.
  bool is_native = true;
  /// The options of the batch steps so far.
  std::vector<std::pair<std::string_view, transforms::MixOptions>> mixes{};
};

}  // namespace dlfeed::detail
