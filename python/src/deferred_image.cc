// What `dlfeed.torch` puts behind Pillow's images. The package checks the arguments, and sizes are (width, height).

#include "image/deferred_image.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "dataset/shared_seek_table.h"
#include "image/filters.h"
#include "image/kernels/kernels.h"
#include "image/tone.h"
#include "image/warp.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;
using image::DeferredImage;
using image::Planes;
using WidthAndHeight = std::pair<int, int>;
using Part = std::optional<std::pair<float, float>>;
using Memory = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig>;

/// Calls `work(scratch)` without the GIL.
template <typename Work>
auto with_scratch(Work work) {
  thread_local Scratch scratch;
  const NoGil released;
  scratch.reset();
  return work(scratch);
}

/// The image of the planes that `change(planes, scratch)` returns. It must leave its argument as it is.
template <typename Change>
DeferredImage changed(const DeferredImage& self, Change change) {
  return with_scratch([&](Scratch& scratch) { return DeferredImage(change(self.planes(scratch), scratch)); });
}

Bytes buffer_of(const nb::bytes& bytes) { return {static_cast<const std::byte*>(bytes.data()), bytes.size()}; }
std::span<std::byte> buffer_of(const Memory& memory) {
  return std::as_writable_bytes(std::span(memory.data(), memory.size()));
}

std::optional<DeferredImage> of_jpeg(const nb::bytes& file, const Memory& seek_table) {
  const SharedObject owner = share(file);
  const Bytes bytes = buffer_of(file);
  return with_scratch([&](Scratch& scratch) {
    return DeferredImage::of_jpeg(bytes, owner, SharedSeekTable(buffer_of(seek_table)), scratch);
  });
}

DeferredImage of_pixels(const nb::bytes& pixels, WidthAndHeight size, int channels) {
  return {{.data = buffer_of(pixels).data(),
           .width = size.first,
           .height = size.second,
           .channels = channels,
           .stride = static_cast<std::size_t>(size.first) * static_cast<std::size_t>(channels),
           .color = channels == 1 ? image::Color::kGrey : image::Color::kRgb},
          share(pixels)};
}

DeferredImage cropped(DeferredImage self, int left, int top, int right, int bottom) {
  self.crop({left, top, right - left, bottom - top});
  return self;
}

DeferredImage turned(DeferredImage self, bool transposes, bool flips_horizontally, bool flips_vertically) {
  if (transposes) self.transpose();
  if (flips_horizontally) self.flip_horizontally();
  if (flips_vertically) self.flip_vertically();
  return self;
}

DeferredImage resized(DeferredImage self, WidthAndHeight size, image::Filter filter, Part columns, Part rows,
                      bool height_first) {
  const auto interval_of = [](Part part) {
    return part ? std::optional(image::Interval{part->first, part->second}) : std::nullopt;
  };
  self.resize({{size.second, size.first}, filter, interval_of(columns), interval_of(rows), height_first});
  return self;
}

DeferredImage as_rgb(DeferredImage self) {
  with_scratch([&](Scratch& scratch) { self.convert_to_rgb(scratch); });
  return self;
}

DeferredImage looked_up(const DeferredImage& self, const nb::bytes& tables) {
  const auto* const levels = static_cast<const std::uint8_t*>(tables.data());
  return changed(self, [&](const Planes& in, Scratch& scratch) {
    const Planes out(in.size(), in, scratch);
    for (int c = 0; c < in.channels; ++c) {
      image::chosen_kernels().pixels.look_up(in.plane(c), in.area(), levels + c * sizeof(image::Table), out.plane(c));
    }
    return out;
  });
}

DeferredImage blended(const DeferredImage& self, const DeferredImage& other, float factor) {
  return changed(self, [&](const Planes& from, Scratch& scratch) {
    const Planes to = other.planes(scratch);
    const Planes out(from.size(), from, scratch);
    for (int c = 0; c < from.channels; ++c) {
      image::chosen_kernels().pixels.interpolate(from.plane(c), to.plane(c), from.area(), factor, out.plane(c));
    }
    return out;
  });
}

DeferredImage with_hue_turned(const DeferredImage& self, int shift) {
  return changed(self, [&](const Planes& in, Scratch& scratch) {
    const Planes out(in.size(), in, scratch);
    std::copy(in.bytes, in.plane(in.channels), out.bytes);
    image::chosen_kernels().pixels.turn_hue({out.bytes, out.plane_stride, out.area()}, shift);
    return out;
  });
}

/// Empty for a map that reaches too far for the kernels.
std::optional<DeferredImage> warped(const DeferredImage& self, WidthAndHeight size, const std::array<double, 6>& matrix,
                                    image::Filter filter, const nb::bytes& fill) {
  const image::Affine affine = {
      {matrix[0], matrix[1], matrix[2]}, {matrix[3], matrix[4], matrix[5]}, {size.second, size.first}};
  const auto interpolation = static_cast<image::Interpolation>(filter);
  const auto* const pixel = static_cast<const std::uint8_t*>(fill.data());
  return with_scratch([&](Scratch& scratch) -> std::optional<DeferredImage> {
    const image::Canvas source(self.size(), self.channels() == 1 ? image::Color::kGrey : image::Color::kRgb,
                               DType::kUInt8, scratch);
    if (!image::can_warp_bytes(source, affine, interpolation)) return std::nullopt;
    self.write({.data = source.bytes.data()}, scratch);
    return DeferredImage(image::warp_bytes_exactly(source, affine, interpolation, pixel, scratch));
  });
}

std::vector<std::uint64_t> histogram(const DeferredImage& self) {
  return with_scratch([&](Scratch& scratch) {
    const Planes planes = self.planes(scratch);
    std::vector<std::uint64_t> counts;
    for (int c = 0; c < planes.channels; ++c)
      std::ranges::copy(image::histogram_of(planes, c), std::back_inserter(counts));
    return counts;
  });
}

std::size_t elements_of(const DeferredImage& self) {
  return static_cast<std::size_t>(self.size().width) * static_cast<std::size_t>(self.size().height) *
         static_cast<std::size_t>(self.channels());
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): that is how PyTorch gives an address.
std::byte* memory_at(std::uintptr_t address) { return reinterpret_cast<std::byte*>(address); }

void write_levels(const DeferredImage& self, std::uintptr_t address, bool planar, bool reverses_channels) {
  with_scratch([&](Scratch& scratch) {
    self.write({.data = memory_at(address), .planar = planar, .reverses_channels = reverses_channels}, scratch);
  });
}

nb::bytes to_bytes(const DeferredImage& self) {
  auto bytes = nb::steal<nb::bytes>(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(elements_of(self))));
  if (!bytes.is_valid()) throw nb::python_error();
  write_levels(self, reinterpret_cast<std::uintptr_t>(bytes.data()), false, false);
  return bytes;
}

/// `tables` has 256 values of `value_bytes`, 2 or 4, for each channel.
void write_values(const DeferredImage& self, std::uintptr_t address, bool planar, std::uintptr_t tables,
                  std::size_t value_bytes, bool streams) {
  with_scratch([&](Scratch& scratch) {
    const auto channels = static_cast<std::size_t>(self.channels());
    if (value_bytes == 4) {
      const std::span values(reinterpret_cast<const std::uint32_t*>(memory_at(tables)), 256 * channels);
      return self.write({.data = memory_at(address),
                         .dtype = DType::kFloat32,
                         .planar = planar,
                         .values = values,
                         .streams = streams},
                        scratch);
    }
    const std::span<std::uint8_t> levels = scratch.allocate<std::uint8_t>(elements_of(self));
    self.write({.data = reinterpret_cast<std::byte*>(levels.data()), .planar = planar}, scratch);
    const std::size_t area = levels.size() / channels;
    const std::size_t step = planar ? 1 : channels;
    auto* const out = reinterpret_cast<std::uint16_t*>(memory_at(address));
    for (std::size_t c = 0; c < channels; ++c) {
      const std::uint16_t* const table = reinterpret_cast<const std::uint16_t*>(memory_at(tables)) + 256 * c;
      for (std::size_t i = planar ? c * area : c, left = area; left > 0; i += step, --left) out[i] = table[levels[i]];
    }
  });
}

/// Stacks HWC images, each of `area` pixels of three 32-bit values, as CHW.
void stack_as_planes(const std::vector<std::uintptr_t>& images, std::size_t area, std::uintptr_t address) {
  const NoGil released;
  auto* out = reinterpret_cast<std::uint32_t*>(memory_at(address));
  for (const std::uintptr_t pixels : images) {
    image::chosen_kernels().pixels.split_words(reinterpret_cast<const std::uint32_t*>(memory_at(pixels)), area, out);
    out += 3 * area;
  }
  image::chosen_kernels().finish();
}

}  // namespace

void bind_deferred_image(nb::module_& module) {
  nb::enum_<image::Filter>(module, "Filter")
      .value("nearest", image::Filter::kNearest)
      .value("bilinear", image::Filter::kBilinear)
      .value("bicubic", image::Filter::kBicubic)
      .value("lanczos", image::Filter::kLanczos)
      .value("box", image::Filter::kBox)
      .value("hamming", image::Filter::kHamming);
  module.def(
      "seek_table_bytes", [](const Memory& seek_table) { return SharedSeekTable(buffer_of(seek_table)).bytes_used(); },
      "seek_table"_a);
  module.def("stack_as_planes", stack_as_planes, "images"_a, "area"_a, "address"_a);
  nb::class_<DeferredImage>(module, "DeferredImage")
      .def_static("of_jpeg", of_jpeg, "file"_a, "seek_table"_a.noconvert())
      .def_static("of_pixels", of_pixels, "pixels"_a, "size"_a, "channels"_a)
      .def_prop_ro("size",
                   [](const DeferredImage& self) { return WidthAndHeight(self.size().width, self.size().height); })
      .def_prop_ro("channels", &DeferredImage::channels)
      .def_prop_ro("is_resized", &DeferredImage::is_resized)
      .def_prop_ro("is_rendered", &DeferredImage::is_rendered)
      .def_prop_ro("was_remembered", &DeferredImage::was_remembered)
      .def_prop_ro("orientation", &DeferredImage::orientation)
      .def("cropped", cropped, "left"_a, "top"_a, "right"_a, "bottom"_a)
      .def("turned", turned, "transposes"_a, "flips_horizontally"_a, "flips_vertically"_a)
      .def("resized", resized, "size"_a, "filter"_a, "columns"_a.none(), "rows"_a.none(), "height_first"_a)
      .def("as_rgb", as_rgb)
      .def("rendered",
           [](const DeferredImage& self) {
             return changed(self, [](const Planes& in, Scratch& /*scratch*/) { return in; });
           })
      .def("as_grey",
           [](const DeferredImage& self) {
             return changed(self, [](const Planes& in, Scratch& scratch) { return image::grey_of(in, 1, scratch); });
           })
      .def("smoothed",
           [](const DeferredImage& self) {
             return changed(self, [](const Planes& in, Scratch& scratch) { return image::sharpen(in, 0, scratch); });
           })
      .def("looked_up", looked_up, "tables"_a)
      .def("blended", blended, "other"_a, "factor"_a)
      .def("with_hue_turned", with_hue_turned, "shift"_a)
      .def("warped", warped, "size"_a, "matrix"_a, "filter"_a, "fill"_a)
      .def("histogram", histogram)
      .def("to_bytes", to_bytes)
      .def("write_levels", write_levels, "address"_a, "planar"_a, "reverses_channels"_a)
      .def("write_values", write_values, "address"_a, "planar"_a, "tables"_a, "value_bytes"_a, "streams"_a);
}

}  // namespace dlfeed::python
