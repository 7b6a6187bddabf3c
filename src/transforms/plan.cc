#include "transforms/plan.h"

#include <algorithm>
#include <cstring>

#include "core/cast.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "image/color.h"
#include "image/orientation.h"
#include "image/pad.h"
#include "image/render.h"
#include "transforms/fill.h"

namespace dlfeed::detail {
namespace {

image::Pixels pixels_of(const Value& value, std::string_view step) {
  const Shape& shape = value.shape();
  const bool has_image_axes = value.kind() == Kind::kArray && (shape.size() == 2 || shape.size() == 3);
  if (!has_image_axes ||
      std::ranges::any_of(shape, [](std::int64_t length) { return length < 1 || length > 1 << 28; })) {
    fail<ArgumentError>("{} needs an image, or an HW or HWC array, but got {}.{}", step, type_of(value),
                        value.kind() == Kind::kBytes ? " Put Decode before it if these are an image's bytes." : "");
  }
  image::Pixels pixels = {.data = value.data().data(),
                          .width = static_cast<int>(shape[1]),
                          .height = static_cast<int>(shape[0]),
                          .channels = shape.size() == 3 ? static_cast<int>(shape[2]) : 1,
                          .dtype = value.dtype()};
  pixels.stride = pixels.row_bytes();
  return pixels;
}

std::span<const float> to_floats(std::span<const double> numbers, Scratch& scratch) {
  const std::span<float> floats = scratch.allocate<float>(numbers.size());
  std::ranges::transform(numbers, floats.begin(), [](double number) { return static_cast<float>(number); });
  return floats;
}

/// Copies a matrix of `rows` × `columns` elements as its transpose. That makes CHW of HWC, or HWC of CHW.
void transpose(const std::byte* from, std::size_t rows, std::size_t columns, DType dtype, std::byte* to) {
  // With a size that the compiler knows, each copy is one instruction.
  const auto copy_all = [&](auto bytes) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = 0; row < rows; ++row, to += bytes)
        std::memcpy(to, from + (row * columns + column) * bytes, bytes);
    }
  };
  if (size_of(dtype) == 1) return copy_all(std::integral_constant<std::size_t, 1>());
  if (size_of(dtype) == 2) return copy_all(std::integral_constant<std::size_t, 2>());
  if (size_of(dtype) == 4) return copy_all(std::integral_constant<std::size_t, 4>());
  copy_all(size_of(dtype));
}

void write_as_hwc(const Value& chw, std::byte* to) {
  const Shape& shape = chw.shape();
  transpose(chw.data().data(), static_cast<std::size_t>(shape[0]), static_cast<std::size_t>(shape[1] * shape[2]),
            chw.dtype(), to);
}

Value as_hwc(const Value& chw, Scratch& scratch) {
  const std::span<std::byte> bytes = scratch.allocate(chw.data().size());
  write_as_hwc(chw, bytes.data());
  return Value::array(chw.dtype(), {chw.shape()[1], chw.shape()[2], chw.shape()[0]}, bytes);
}

}  // namespace

std::optional<std::string> warning_of_large_mean(std::string_view field, std::span<const double> mean) {
  constexpr double kFarAboveOne = 2;
  const double largest = std::ranges::max(mean);
  if (largest <= kFarAboveOne) return std::nullopt;
  return fmt::format(
      "Normalize has a mean of {:g}, but the levels of '{}' have been scaled to lie between 0 and 1. Divide mean and "
      "std by the highest level, which is 255 for uint8, or put Cast(\"float32\") first.",
      largest, field);
}

void fail_on_late_exif(std::string_view field) {
  fail<ArgumentError>("Decode cannot follow the EXIF of '{}', which is decoded by then. Put it first.", field);
}

void Plan::start(const Value& stored) {
  value_ = stored;
  image_.reset();
  scaling_.reset();
  erasures_.clear();
  padded_.reset();
  size_multiple_ = 0;
  is_image_ = stored.kind() == Kind::kImage;
  is_tensor_ = channels_last_ = keeps_channel_axis_ = are_frames_current_ = false;
  frames_.clear();
  rank_of_frames_ = stored.shape().size();
}

void Plan::start_from(Plan& trunk) {
  if (trunk.is_tensor_) trunk.value();
  // A mask decodes whole and at once, so do it once for all views.
  if (trunk.role() == Role::kMask) trunk.decode_if_encoded();
  if (trunk.image_) trunk.image_ = trunk.image_->fork();
  *this = trunk;
  if (!are_frames_current_) return;
  for (std::size_t i = 0; i < frames_.size(); ++i) frames_[i].start_from(trunk.frames_[i]);
}

const Value& Plan::value() {
  if (are_frames_current_) stack_frames();
  decode_if_encoded();
  if (!image_ && !scaling_ && erasures_.empty()) return value_;
  const Form result = form();
  if (image_ && !scaling_ && !gives_planes()) {
    const image::Pixels done = image_->pixels();
    if (done.stride == done.row_bytes()) {
      return value_ = Value::array(result.dtype, result.shape, {done.data, result.bytes()});
    }
  }
  const std::span<std::byte> bytes = scratch_->allocate(result.bytes());
  if (scaling_) {
    write_scaled(bytes.data(), true);
  } else if (image_) {
    write_unscaled(bytes.data());
  } else {
    copy_bytes(value_.data(), bytes.data());
  }
  paint_erasures(bytes.data(), true);
  if (scaling_) image_.reset();
  scaling_.reset();
  erasures_.clear();
  return value_ = Value::array(result.dtype, result.shape, bytes);
}

void Plan::set(const Value& value) {
  // The length before padding holds for as long as the padded axis stays as it is.
  if (padded_) {
    const Shape before = form().shape;
    if (value.shape().empty() || before.empty() || value.shape()[0] != before[0]) padded_.reset();
  }
  value_ = value;
  are_frames_current_ = false;
  image_.reset();
  scaling_.reset();
  erasures_.clear();
  is_image_ = is_image_ || value.kind() == Kind::kImage;
}

void Plan::decode_if_encoded() {
  if (!image_ && value_.kind() == Kind::kImage) decode({});
}

void Plan::decode(const transforms::DecodeOptions& options) {
  const image::DecodeMode mode = role() == Role::kMask ? image::DecodeMode::kUnchanged : options.mode;
  if (image_ || (value_.kind() != Kind::kImage && value_.kind() != Kind::kBytes)) {
    if (options.exif && is_image_ && !follows_exif_) fail_on_late_exif(field_);
    image_ = LazyImage(image::convert(unscaled_image("Decode").pixels(), mode, *scratch_), *scratch_);
  } else {
    const image::Encoded encoded(value_.data(), *limits_, SeekAids::of(value_), &log_->decoding);
    const int orientation = options.exif || follows_exif_ ? encoded.orientation() : 1;
    if (orientation == 1 && mode != image::DecodeMode::kUnchanged) {
      image_.emplace(encoded, mode, *scratch_);
    } else {
      image_.emplace(image::turn_upright(encoded.decode(mode, *scratch_), orientation, *scratch_), *scratch_);
    }
  }
  is_image_ = true;
  keeps_channel_axis_ = is_channels_first_ && keeps_channel_axis_;
}

LazyImage& Plan::image(std::string_view step) {
  if (has_frames())
    fail<ArgumentError>("{} got all frames of '{}' at once. Give it to the loader as a step of its own.", step, field_);
  decode_if_encoded();
  if (image_ && erasures_.empty()) return *image_;
  if (is_tensor_) fail<ArgumentError>("{} got CHW floats. Put it before ToTensor or Normalize.", step);
  is_image_ = true;
  const bool has_planes = is_channels_first_ && value_.shape().size() == 3;
  keeps_channel_axis_ = has_planes || (value_.shape().size() == 3 && value_.shape()[2] == 1);
  return image_.emplace(pixels_of(has_planes ? as_hwc(value_, *scratch_) : value_, step), *scratch_);
}

LazyImage& Plan::unscaled_image(std::string_view step) {
  if (is_tensor_) fail<ArgumentError>("{} cannot do this to CHW floats. Put it before ToTensor or Normalize.", step);
  return image(step);
}

LazyImage& Plan::levels(std::string_view step) {
  LazyImage& found = unscaled_image(step);
  const bool has_palette = found.type().color == image::Color::kPalette;
  if (found.dtype() != DType::kUInt8 || (found.channels() != 1 && found.channels() != 3) || has_palette) {
    fail<ArgumentError>(
        R"({} needs a grey or RGB image of uint8, but '{}' has {} channel(s) of {}. Decode it as "RGB" or "L".)", step,
        field_, found.channels(), has_palette ? "a palette's indices" : name_of(found.dtype()));
  }
  return found;
}

const std::uint8_t* Plan::fill(std::string_view step, const transforms::Fill& fill) {
  const image::Pixels& type = unscaled_image(step).type();
  const std::span<const double> values = fill_for(fill, field_, role());
  check_for_channels(step, field_, values.size(), type.channels);
  check_fits(step, field_, values, type.dtype);
  return image::pixel_of(values, type, *scratch_);
}

void Plan::check_size(std::string_view step, std::int64_t height, std::int64_t width) const {
  constexpr std::int64_t kLongestSide = std::int64_t{1} << 30;
  if (std::max(height, width) > kLongestSide) {
    fail<SampleError>("{} would make {}x{} pixels, and no side can be over 2^30.", step, width, height);
  }
  if (static_cast<std::uint64_t>(height * width) > limits_->pixels) {
    fail<SampleError>("{} would make {}x{} pixels, {}", step, width, height, over_limit("pixels", limits_->pixels));
  }
}

void Plan::begin_scaling(std::size_t channels, DType from) {
  scaling_ = {is_tensor_ && is_half(from) ? from : DType::kFloat32, scratch_->allocate<double>(channels),
              scratch_->allocate<double>(channels)};
  std::ranges::fill(scaling_->subtract, 0.0);
  // A tensor of uint8 still holds levels.
  const bool is_wide = from == DType::kUInt16 && !is_tensor_;
  std::ranges::fill(scaling_->multiply, from == DType::kUInt8 ? 1.0 / 255 : is_wide ? 1.0 / 65535 : 1.0);
}

void Plan::to_tensor(std::string_view step, const transforms::TensorOptions& options) {
  if (options.dtype == DType::kUInt8 && (is_tensor_ || image(step).dtype() != DType::kUInt8)) {
    fail<ArgumentError>("{} gives uint8 only from an image of uint8. Use Cast for that.", step);
  }
  // After that, any other step of this kind scales the levels as if it were the first.
  if (scaling_ && scaling_->dtype == DType::kUInt8) scaling_->dtype = DType::kFloat32;
  if (!is_tensor_) {
    const LazyImage& source = image(step);
    begin_scaling(static_cast<std::size_t>(source.channels()), source.dtype());
    is_tensor_ = true;
  } else if (!scaling_) {
    if (value_.kind() != Kind::kArray || value_.shape().size() != 3) {
      fail<ArgumentError>("After ToTensor, {} needs a CHW array, but got {}.", step, type_of(value_));
    }
    begin_scaling(static_cast<std::size_t>(value_.shape()[0]), value_.dtype());
  }
  scaling_->dtype = options.dtype.value_or(scaling_->dtype);
  channels_last_ = options.channels_last.value_or(channels_last_);
}

void Plan::normalize(std::span<const double> mean, std::span<const double> std) {
  const std::size_t channels = scaling_->multiply.size();
  check_for_channels("Normalize", field_, std::max(mean.size(), std.size()), static_cast<int>(channels));
  const double scale = scaling_->multiply[0];
  if (scaling_->subtract[0] == 0 && (scale == 1.0 / 255 || scale == 1.0 / 65535)) {
    if (std::optional<std::string> warning = warning_of_large_mean(field_, mean))
      log_->warnings.push_back(std::move(*warning));
  }
  for (std::size_t c = 0; c < channels; ++c) {
    scaling_->subtract[c] += mean[c % mean.size()] / scaling_->multiply[c];
    scaling_->multiply[c] /= std[c % std.size()];
    for (const Erasure& erasure : erasures_) {
      erasure.base[c] = (erasure.base[c] - mean[c % mean.size()]) / std[c % std.size()];
      if (!erasure.noise.empty()) erasure.noise[c] /= std[c % std.size()];
    }
  }
}

image::Size Plan::size(std::string_view step) {
  if (!is_tensor_) return image(step).size();
  const Shape shape = form().shape;
  if (shape.size() != 3)
    fail<ArgumentError>("After ToTensor, {} needs a CHW array, but got {}.", step, type_of(value_));
  return {static_cast<int>(shape[1]), static_cast<int>(shape[2])};
}

void Plan::erase(std::string_view step, const image::Rect& rect, std::span<const double> values, std::uint64_t seed) {
  const bool is_on_levels = !is_tensor_ || (image_ && scaling_->dtype == DType::kUInt8);
  const int channels = is_on_levels ? image(step).channels() : static_cast<int>(form().shape[0]);
  if (!values.empty()) check_for_channels(step, field_, values.size(), channels);
  check_erasable(step, field_, values, form().dtype);
  const Erasure erasure(rect, values, channels, seed, *scratch_);
  if (!is_on_levels) return erasures_.push_back(erasure);
  const image::Canvas canvas = image_->copy();
  erasure.paint({.data = canvas.bytes.data(), .dtype = canvas.dtype}, canvas.size(), *scratch_);
  image_.emplace(image::Pixels(canvas), *scratch_);
}

void Plan::paint_erasures(std::byte* to, bool planar) {
  for (const Erasure& erasure : erasures_) erasure.paint({to, form().dtype, planar}, size("RandomErasing"), *scratch_);
}

void Plan::cast(DType dtype) {
  if (scaling_ && scaling_->dtype == DType::kFloat32 && is_half(dtype)) {
    scaling_->dtype = dtype;
    return;
  }
  const Form from = form();
  if (from.kind != Kind::kArray) {
    fail<ArgumentError>("Cast needs an array or an image, but got {}.", name_of(from.kind));
  }
  if (from.dtype == dtype) return;
  const std::span<std::byte> bytes = scratch_->allocate(from.shape.elements() * size_of(dtype));
  const Bytes elements = value().data();
  cast_elements(elements.data(), from.dtype, bytes.data(), dtype, from.shape.elements());
  if (cast_wraps(elements, from.dtype, dtype)) {
    log_->warnings.push_back(
        fmt::format("Cast wraps values of '{}' around, because {} cannot hold them. Choose a wider dtype.", field_,
                    name_of(dtype)));
  }
  set(Value::array(dtype, from.shape, bytes));
}

Form Plan::form() {
  if (are_frames_current_) return form_of_frames();
  decode_if_encoded();
  if (!image_) {
    return {value_.kind(), scaling_ ? scaling_->dtype : value_.dtype(), value_.shape(),
            channels_last_ && value_.shape().size() == 3, is_tensor_ || is_channels_first_};
  }
  const auto [height, width] = image_->size();
  if (scaling_) return {Kind::kArray, scaling_->dtype, {image_->channels(), height, width}, channels_last_, true};
  if (gives_planes()) return {Kind::kArray, image_->dtype(), {image_->channels(), height, width}, false, true};
  return {
      Kind::kArray, image_->dtype(),
      image_->channels() > 1 || keeps_channel_axis_ ? Shape{height, width, image_->channels()} : Shape{height, width}};
}

void Plan::write(std::byte* to) {
  decode_if_encoded();
  if (are_frames_current_) {
    const std::size_t frame_bytes = form_of_frames().bytes() / frames_.size();
    for (std::size_t i = 0; i < frames_.size(); ++i) frames_[i].write(to + i * frame_bytes);
  } else if (image_) {
    scaling_ ? write_scaled(to, !channels_last_) : write_unscaled(to);
    paint_erasures(to, !channels_last_);
  } else if (const Value& done = value(); channels_last_ && done.shape().size() == 3) {
    write_as_hwc(done, to);
  } else if (done.data().data() != to) {
    copy_bytes(done.data(), to);
  }
}

void Plan::write_scaled(std::byte* to, bool planar) {
  const image::Target target = {to, scaling_->dtype, planar, to_floats(scaling_->subtract, *scratch_),
                                to_floats(scaling_->multiply, *scratch_)};
  if (image_) return image_->write(target);

  // The value is CHW already, so each plane is a grey image of its own.
  const Shape plane = {value_.shape()[1], value_.shape()[2]};
  const std::size_t plane_bytes = plane.elements() * size_of(value_.dtype());
  for (std::size_t c = 0; c < target.multiply.size(); ++c) {
    const Value grey = Value::array(value_.dtype(), plane, value_.data().subspan(c * plane_bytes, plane_bytes));
    image::write_pixels(pixels_of(grey, "Normalize"),
                        {to + c * plane.elements() * size_of(target.dtype), target.dtype, false,
                         target.subtract.subspan(c, 1), target.multiply.subspan(c, 1)},
                        *scratch_);
  }
}

void Plan::write_unscaled(std::byte* to) {
  if (!gives_planes()) return image_->write({.data = to, .dtype = image_->dtype()});
  const image::Canvas hwc = image_->copy();
  transpose(hwc.data, hwc.bytes.size() / hwc.pixel_bytes(), static_cast<std::size_t>(hwc.channels), hwc.dtype, to);
}

}  // namespace dlfeed::detail
