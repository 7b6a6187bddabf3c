#include "dlfeed/transforms.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/callables.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;
using namespace transforms;

using Pair = std::array<int, 2>;
using Range = std::array<double, 2>;

TensorOptions tensor_options(std::optional<std::string_view> dtype, std::optional<bool> channels_last) {
  return {dtype ? std::optional(dtype_named(*dtype)) : std::nullopt, channels_last};
}

void bind_choices(nb::module_& module) {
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
}

void bind_geometry(nb::module_& module) {
  module.def(
      "resize_shorter",
      [](int side, Interpolation interpolation, std::optional<int> max_size) -> Step {
        return Resize(side, {interpolation, max_size});
      },
      "side"_a, "interpolation"_a, "max_size"_a.none());
  module.def(
      "resize",
      [](Pair size, Interpolation interpolation, std::optional<int> max_size) -> Step {
        return Resize(Size(size[0], size[1]), {interpolation, max_size});
      },
      "size"_a, "interpolation"_a, "max_size"_a.none());
  module.def(
      "center_crop",
      [](Pair size) -> Step {
        return CenterCrop({size[0], size[1]});
      },
      "size"_a);
  module.def(
      "random_crop",
      [](Pair size, std::array<int, 4> padding, bool pad_if_needed, const std::vector<double>& fill,
         PaddingMode mode) -> Step {
        return RandomCrop({size[0], size[1]},
                          {{padding[0], padding[1], padding[2], padding[3]}, pad_if_needed, fill, mode});
      },
      "size"_a, "padding"_a, "pad_if_needed"_a, "fill"_a, "mode"_a);
  module.def(
      "random_resized_crop",
      [](Pair size, Range scale, Range ratio, Interpolation interpolation) -> Step {
        return RandomResizedCrop({size[0], size[1]}, {scale, ratio, interpolation});
      },
      "size"_a, "scale"_a, "ratio"_a, "interpolation"_a);
  module.def(
      "random_horizontal_flip", [](double p) -> Step { return RandomHorizontalFlip(p); }, "p"_a);
  module.def(
      "random_vertical_flip", [](double p) -> Step { return RandomVerticalFlip(p); }, "p"_a);
}

void bind_values(nb::module_& module) {
  module.def(
      "decode",
      [](DecodeMode mode, bool exif) -> Step {
        return Decode({mode, exif});
      },
      "mode"_a, "exif"_a);
  module.def(
      "to_tensor",
      [](std::optional<std::string_view> dtype, std::optional<bool> channels_last) -> Step {
        return ToTensor(tensor_options(dtype, channels_last));
      },
      "dtype"_a.none(), "channels_last"_a.none());
  module.def(
      "normalize",
      [](const std::vector<double>& mean, const std::vector<double>& std, std::optional<std::string_view> dtype,
         std::optional<bool> channels_last) -> Step {
        return Normalize(mean, std, tensor_options(dtype, channels_last));
      },
      "mean"_a, "std"_a, "dtype"_a.none(), "channels_last"_a.none());
  module.def(
      "cast", [](std::string_view dtype) -> Step { return Cast(dtype_named(dtype)); }, "dtype"_a);
  module.def(
      "pad_to",
      [](std::optional<std::int64_t> length, std::optional<std::int64_t> multiple, int axis, double value) -> Step {
        return PadTo({length, multiple, axis, value});
      },
      "length"_a.none(), "multiple"_a.none(), "axis"_a, "value"_a);
}

}  // namespace

void bind_transforms(nb::module_& module) {
  const nb::class_<Step> step(module, "Step");
  module.def("python_step", python_step, "adapter"_a);
  bind_choices(module);
  bind_geometry(module);
  bind_values(module);
}

}  // namespace dlfeed::python
