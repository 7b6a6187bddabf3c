#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/roles.h"
#include "dlfeed/stats.h"
#include "dlfeed/transforms/values.h"
#include "transforms/erasure.h"
#include "transforms/form.h"
#include "transforms/lazy_image.h"

namespace dlfeed::detail {

/// What the plans of one worker report besides their values.
struct StepLog {
  /// Warnings about transforms that have probably not done what is meant. They name no sample and no value.
  std::vector<std::string> warnings;
  image::DecodeStats decoding;
};

/// One field of one sample, with the work that its steps have asked for. The work is done as late as possible: by
/// `write`, in one pass into the batch, or earlier where a step needs the value. It takes its memory from the scratch.
class Plan {
 public:
  /// What PadTo did to axis 0.
  struct Padded {
    std::int64_t length_before;
    double value;
  };

  /// All arguments but `options` must outlive it.
  Plan(const Limits& limits, Scratch& scratch, StepLog& log, std::string_view field = {}, FieldOptions options = {})
      : limits_(&limits),
        scratch_(&scratch),
        log_(&log),
        field_(field),
        annotation_(options.annotation),
        follows_exif_(options.follows_exif),
        is_channels_first_(options.is_channels_first),
        may_have_frames_(options.has_frames || is_instance_masks(options.annotation)),
        pad_value_(options.pad_value) {}

  /// Begins again, with a value from the dataset.
  void start(const Value& stored);
  /// Begins again, with the image files of a window. Its value is their pixels, along a new first axis.
  void start_frames(std::span<const Value> frames);
  /// Begins again, from where `trunk` stands.
  void start_from(Plan& trunk);

  const Value& value();
  void set(const Value& value);

  /// Whether the value's first axis counts frames, or instance masks, and there is at least one.
  bool has_frames() const {
    return are_frames_current_ ||
           (may_have_frames_ && value_.shape().size() == rank_of_frames_ && value_.shape()[0] != 0);
  }
  /// A plan for each frame. What is done to those is done to this one.
  std::span<Plan> frames();

  /// The value as an image, for a geometric transform. `step` names the caller in errors.
  LazyImage& image(std::string_view step);
  /// The value as an image. Throws if ToTensor has already been applied.
  LazyImage& unscaled_image(std::string_view step);
  /// The value as a grey or RGB image of uint8. Throws if it is anything else, or ToTensor has been applied.
  LazyImage& levels(std::string_view step);
  /// Null unless the value is encoded, or has been taken for an image.
  LazyImage* image_so_far() {
    decode_if_encoded();
    return image_ ? &*image_ : nullptr;
  }
  /// One pixel of the image's type.
  const std::uint8_t* fill(std::string_view step, const transforms::Fill& fill);
  /// Throws unless an image of this size is within the limit on pixels.
  void check_size(std::string_view step, std::int64_t height, std::int64_t width) const;

  void decode(const transforms::DecodeOptions& options);
  void to_tensor(std::string_view step, const transforms::TensorOptions& options);
  /// `to_tensor` must have been called first.
  void normalize(std::span<const double> mean, std::span<const double> std);
  void cast(DType dtype);
  /// The image's height and width, also once it is CHW.
  image::Size size(std::string_view step);
  /// `values` and `seed` are as an Erasure's.
  void erase(std::string_view step, const image::Rect& rect, std::span<const double> values, std::uint64_t seed);
  void note_padding(const Padded& padded) { padded_ = padded; }
  /// For a step after which the rows before the padding are no longer just the first ones.
  void forget_padding() { padded_.reset(); }
  void pad_to_largest(int multiple) { size_multiple_ = multiple; }
  /// `kept` has an entry for each row of the array.
  void keep_rows(std::span<const bool> kept);

  std::string_view field() const { return field_; }
  Role role() const { return annotation_.role; }
  const Annotation& annotation() const { return annotation_; }
  Scratch& scratch() const { return *scratch_; }
  double pad_value() const { return pad_value_; }
  void set_pad_value(double value) { pad_value_ = value; }
  /// Whether it is, or once was, an image. A stack of instance masks is none.
  bool is_image() const { return is_image_ && !annotation_.is_per_box; }
  /// Unless it is 0, the batch pads the field's height and width to the largest, rounded up to a multiple of this.
  int size_multiple() const { return size_multiple_; }
  const std::optional<Padded>& padded() const { return padded_; }

  Form form();
  /// Does the recorded work, and writes the result to `to`, which holds `form().bytes()`.
  void write(std::byte* to);

 private:
  /// ToTensor and Normalize: each value becomes (value - subtract) × multiply.
  struct Scaling {
    DType dtype;
    std::span<double> subtract;
    std::span<double> multiply;
  };

  void decode_if_encoded();
  void begin_scaling(std::size_t channels, DType from);
  void write_scaled(std::byte* to, bool planar);
  void write_unscaled(std::byte* to);
  bool gives_planes() const { return is_channels_first_ && image_ && (image_->channels() > 1 || keeps_channel_axis_); }

  void paint_erasures(std::byte* to, bool planar);

  void set_frame_count(std::size_t count);
  Form form_of_frames();
  void stack_frames();

  const Limits* limits_;
  Scratch* scratch_;
  StepLog* log_;
  std::string_view field_;
  Annotation annotation_;
  bool follows_exif_;
  bool is_channels_first_;
  bool may_have_frames_;
  double pad_value_;
  Value value_;  // Out of date while any of the next three is set. They are done in this order.
  std::optional<LazyImage> image_;
  std::optional<Scaling> scaling_;
  std::vector<Erasure> erasures_;
  std::optional<Padded> padded_;
  int size_multiple_ = 0;
  bool is_image_ = false;
  bool keeps_channel_axis_ = false;  // Also with one channel.
  bool is_tensor_ = false;           // ToTensor has been called, so the value is CHW.
  bool channels_last_ = false;

  /// Empty until a step of this sample has asked for them.
  std::vector<Plan> frames_;
  /// If so, `value_` is out of date.
  bool are_frames_current_ = false;
  /// A value of another rank is no longer a stack of frames.
  std::size_t rank_of_frames_ = 0;
};

/// Applies a step. One for images gets the frames of a window in place of the window, so that one draw serves them all.
void apply_step(const Step& step, TransformContext& context);

[[noreturn]] void fail_on_late_exif(std::string_view field);

/// For Normalize on values from 0 to 1. Empty unless the mean is so large that it must be meant for unscaled levels.
std::optional<std::string> warning_of_large_mean(std::string_view field, std::span<const double> mean);

}  // namespace dlfeed::detail
