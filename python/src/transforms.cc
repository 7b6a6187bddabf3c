#include "dlfeed/transforms.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/callables.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;
using namespace transforms;

using Center = std::optional<std::array<double, 2>>;
using Numbers = std::vector<double>;

/// It does nothing, but tells the loader that a step in Python beside it moves pixels at random.
class RandomMotionMark final : public detail::BuiltIn {
 public:
  RandomMotionMark() : BuiltIn("A step of torchvision's", Effect::kOther, Motion::kRandom) {}
  void apply(TransformContext& /*context*/) const override {}
};

/// A step whose constructor takes just these arguments.
template <typename T, typename... Arguments, typename... Extras>
void bind_step(nb::module_& module, const char* name, const Extras&... extras) {
  module.def(
      name, [](Arguments... arguments) -> Step { return T(std::move(arguments)...); }, extras...);
}

/// A step whose constructor takes a `First`, and options that have these members.
template <typename T, typename First, typename... Members, typename... Extras>
void bind_with_options(nb::module_& module, const char* name, const Extras&... extras) {
  module.def(
      name, [](First first, Members... members) -> Step { return T(std::move(first), {std::move(members)...}); },
      extras...);
}

/// A step whose constructor takes only options.
template <typename T, typename... Members, typename... Extras>
void bind_of_options(nb::module_& module, const char* name, const Extras&... extras) {
  module.def(
      name, [](Members... members) -> Step { return T({std::move(members)...}); }, extras...);
}

TensorOptions tensor_options(std::optional<std::string_view> dtype, std::optional<bool> channels_last) {
  return {dtype ? std::optional(dtype_named(*dtype)) : std::nullopt, channels_last};
}

void bind_arguments(nb::module_& module) {
  nb::enum_<Interpolation>(module, "Interpolation")
      .value("nearest", Interpolation::kNearest)
      .value("bilinear", Interpolation::kBilinear)
      .value("bicubic", Interpolation::kBicubic);
  nb::enum_<DecodeMode>(module, "DecodeMode")
      .value("RGB", DecodeMode::kRgb)
      .value("L", DecodeMode::kGrey)
      .value("unchanged", DecodeMode::kUnchanged);
  nb::enum_<PaddingMode>(module, "PaddingMode")
      .value("constant", PaddingMode::kConstant)
      .value("edge", PaddingMode::kEdge)
      .value("reflect", PaddingMode::kReflect)
      .value("symmetric", PaddingMode::kSymmetric);
  nb::enum_<AutoAugmentPolicy>(module, "AutoAugmentPolicy")
      .value("imagenet", AutoAugmentPolicy::kImageNet)
      .value("cifar10", AutoAugmentPolicy::kCifar10)
      .value("svhn", AutoAugmentPolicy::kSvhn);
  nb::class_<Size>(module, "Size").def(nb::init<int, int>());
  nb::class_<Padding>(module, "Padding").def(nb::init<int, int, int, int>());
  nb::class_<Fill>(module, "Fill")
      .def(nb::init<Numbers, std::optional<double>, decltype(Fill::fields)>(), "values"_a, "masks"_a.none(),
           "fields"_a);
}

void bind_geometry(nb::module_& module) {
  using MaxSize = std::optional<int>;
  bind_with_options<Resize, int, Interpolation, MaxSize>(module, "resize", "side"_a, "interpolation"_a,
                                                         "max_size"_a.none());
  bind_with_options<Resize, Size, Interpolation, MaxSize>(module, "resize", "size"_a, "interpolation"_a,
                                                          "max_size"_a.none());
  module.def("random_resize",
             [](int least, int most, Interpolation how) -> Step { return RandomResize(least, most, {how}); });
  bind_step<CenterCrop, Size>(module, "center_crop");
  bind_with_options<Pad, Padding, Fill, PaddingMode>(module, "pad");
  bind_with_options<RandomCrop, Size, Padding, bool, Fill, PaddingMode>(module, "random_crop");
  bind_with_options<RandomResizedCrop, Size, Range, Range, Interpolation>(module, "random_resized_crop");
  bind_with_options<RandomHorizontalFlip, double, std::vector<KeypointPair>>(module, "random_horizontal_flip");
  bind_with_options<RandomVerticalFlip, double, std::vector<KeypointPair>>(module, "random_vertical_flip");
  bind_with_options<RandomRotation, Range, Interpolation, bool, Center, Fill>(
      module, "random_rotation", "degrees"_a, "interpolation"_a, "expand"_a, "center"_a.none(), "fill"_a);
  bind_with_options<RandomAffine, Range, Range, Range, Range, Range, Interpolation, Fill, Center>(
      module, "random_affine", "degrees"_a, "translate"_a, "scale"_a, "shear_x"_a, "shear_y"_a, "interpolation"_a,
      "fill"_a, "center"_a.none());
}

void bind_detection(nb::module_& module) {
  bind_of_options<RandomIoUCrop, Range, Range, Numbers, int>(module, "random_iou_crop");
  bind_of_options<RandomZoomOut, Fill, Range, double>(module, "random_zoom_out");
  bind_with_options<ScaleJitter, Size, Range, Interpolation>(module, "scale_jitter");
  bind_with_options<RandomShortestSize, std::vector<int>, std::optional<int>, Interpolation>(
      module, "random_shortest_size", "min_sizes"_a, "max_size"_a.none(), "interpolation"_a);
  bind_with_options<Letterbox, Size, Fill, Interpolation, bool, bool>(module, "letterbox");
  bind_of_options<SanitizeBoundingBoxes, double, double>(module, "sanitize_bounding_boxes");
  bind_step<ClampBoundingBoxes>(module, "clamp_bounding_boxes");
  bind_step<PadToLargest, int>(module, "pad_to_largest");
}

void bind_colors(nb::module_& module) {
  bind_of_options<RandomPhotometricDistort, Range, Range, Range, Range, double>(module, "random_photometric_distort");
  bind_of_options<ColorJitter, Range, Range, Range, Range>(module, "color_jitter");
  bind_step<Grayscale, int>(module, "grayscale");
  bind_step<RandomGrayscale, double>(module, "random_grayscale");
  bind_step<GaussianBlur, Size, Range>(module, "gaussian_blur");
  bind_step<RandomSolarize, double, double>(module, "random_solarize");
  bind_step<RandomPosterize, int, double>(module, "random_posterize");
  bind_step<RandomAutocontrast, double>(module, "random_autocontrast");
  bind_step<RandomEqualize, double>(module, "random_equalize");
  bind_step<RandomInvert, double>(module, "random_invert");
  bind_step<RandomAdjustSharpness, double, double>(module, "random_adjust_sharpness");
  bind_of_options<RandAugment, int, int, int, Interpolation, Fill>(module, "rand_augment");
  bind_of_options<TrivialAugmentWide, int, Interpolation, Fill>(module, "trivial_augment_wide");
  bind_of_options<AutoAugment, AutoAugmentPolicy, Interpolation, Fill>(module, "auto_augment");
}

template <typename T>
void bind_mix(nb::module_& module, const char* name) {
  bind_of_options<T, double, std::optional<std::int64_t>, std::string, std::string, double>(
      module, name, "alpha"_a, "num_classes"_a.none(), "image"_a, "label"_a, "label_smoothing"_a);
}

void bind_values(nb::module_& module) {
  bind_of_options<Decode, DecodeMode, bool>(module, "decode");
  module.def(
      "to_tensor",
      [](std::optional<std::string_view> dtype, std::optional<bool> channels_last) -> Step {
        return ToTensor(tensor_options(dtype, channels_last));
      },
      "dtype"_a.none(), "channels_last"_a.none());
  module.def(
      "normalize",
      [](const Numbers& mean, const Numbers& std, std::optional<std::string_view> dtype,
         std::optional<bool> channels_last) -> Step {
        return Normalize(mean, std, tensor_options(dtype, channels_last));
      },
      "mean"_a, "std"_a, "dtype"_a.none(), "channels_last"_a.none());
  module.def("cast", [](std::string_view dtype) -> Step { return Cast(dtype_named(dtype)); });
  bind_of_options<PadTo, std::optional<std::int64_t>, std::optional<std::int64_t>, int, double>(
      module, "pad_to", "length"_a.none(), "multiple"_a.none(), "axis"_a, "value"_a);
  bind_of_options<RandomErasing, double, Range, Range, Numbers>(module, "random_erasing");
  bind_mix<MixUp>(module, "mix_up");
  bind_mix<CutMix>(module, "cut_mix");
}

void bind_arrays(nb::module_& module) {
  bind_with_options<RandomPatch, std::vector<std::int64_t>, std::vector<int>>(module, "random_patch");
  bind_with_options<CenterPatch, std::vector<std::int64_t>, std::vector<int>>(module, "center_patch");
  bind_step<RandomFlip, int, double>(module, "random_flip");
  bind_step<Standardize, Numbers, Numbers, int>(module, "standardize");
  bind_step<Truncate, std::int64_t, int>(module, "truncate");
}

}  // namespace

void bind_transforms(nb::module_& module) {
  bind_step<RandomMotionMark>(module, "random_motion_mark");
  const nb::class_<Step> step(module, "Step");
  module.def("python_step", python_step, "adapter"_a);
  bind_arguments(module);
  bind_geometry(module);
  bind_detection(module);
  bind_colors(module);
  bind_values(module);
  bind_arrays(module);
  bind_step<Compose, Steps>(module, "compose");
  bind_step<RandomApply, Steps, double>(module, "random_apply");
  bind_step<RandomChoice, Steps, Numbers>(module, "random_choice");
  bind_step<Views, std::vector<Steps>>(module, "views");
}

}  // namespace dlfeed::python
