#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "dlfeed/transforms.h"
#include "transforms/form.h"
#include "transforms/lazy_image.h"

namespace dlfeed::detail {

/// One field of one sample, with the work that its steps have asked for. The work is done as late as possible: by
/// `write`, in one pass into the batch, or earlier where a step needs the value. Nothing here allocates but from the
/// scratch memory.
class Plan {
 public:
  /// What PadTo did to axis 0.
  struct Padded {
    std::int64_t length_before;
    double value;
  };

  Plan(const Limits& limits, Scratch& scratch) : limits_(&limits), scratch_(&scratch) {}

  /// Begins again, with a value from the dataset.
  void start(const Value& stored);

  const Value& value();
  void set(const Value& value);

  /// For geometry. `step` names the caller in errors.
  LazyImage& image(std::string_view step);
  /// For a step that cannot wait, and cannot follow ToTensor. Its result goes to `replace`.
  const image::Pixels& pixels(std::string_view step);
  void replace(const image::Pixels& pixels);
  /// Throws unless an image of this size is within the limit on pixels.
  void check_size(std::string_view step, std::int64_t height, std::int64_t width) const;

  void decode(const transforms::DecodeOptions& options);
  void to_tensor(std::string_view step, const transforms::TensorOptions& options);
  /// Follows `to_tensor`.
  void normalize(std::span<const double> mean, std::span<const double> std);
  void cast(DType dtype);
  void note_padding(const Padded& padded) { padded_ = padded; }

  /// Whether it is, or once was, an image.
  bool is_image() const { return is_image_; }
  const std::optional<Padded>& padded() const { return padded_; }

  Form form();
  /// `to` has room for `form().bytes()`.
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
  void write_channels_last(std::byte* to) const;

  const Limits* limits_;
  Scratch* scratch_;
  Value value_;  // Out of date while `image_` or `scaling_` is set.
  std::optional<LazyImage> image_;
  std::optional<Scaling> scaling_;
  std::optional<Padded> padded_;
  bool is_image_ = false;
  bool has_channel_axis_ = false;
  bool is_tensor_ = false;  // ToTensor has been called, so the value is CHW.
  bool channels_last_ = false;
};

}  // namespace dlfeed::detail
