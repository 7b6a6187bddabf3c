#include "image/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/cast.h"
#include "image/color.h"
#include "image/kernels/kernels.h"
#include "image/pad.h"

namespace dlfeed::image {
namespace {

constexpr double kPlaceUnit = 1 << kPlaceBits;
constexpr int kMostPlace = 1 << (31 - kPlaceBits);

double in_units(double place) { return std::floor(place * kPlaceUnit + 0.5); }

/// Wraps, as the kernels' sums do.
std::uint32_t fixed_place(double place) {
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(in_units(place)));
}

bool fits_fixed_point(const Affine& affine) {
  const auto fits = [&](const Affine::Axis& axis) {
    const auto [height, width] = affine.size;
    return std::max({std::abs(axis.at(0, 0)), std::abs(axis.at(width, 0)), std::abs(axis.at(0, height)),
                     std::abs(axis.at(width, height))}) < kMostPlace;
  };
  return fits(affine.x) && fits(affine.y);
}

/// How Pillow finds the nearest pixel decides the ties. Where it does not use fixed point, it adds up doubles.
bool steps_in_fixed_point(const Affine& affine) {
  return fits_fixed_point(affine) && (affine.x.per_y != 0 || affine.y.per_x != 0 || affine.moves_whole_pixels());
}

/// The same map, with the rounding of fixed point. Doubles hold all its sums exactly.
Affine rounded_to_fixed_point(Affine affine) {
  for (Affine::Axis* axis : {&affine.x, &affine.y}) {
    const double first = in_units(axis->offset + axis->per_x * 0.5 + axis->per_y * 0.5) / kPlaceUnit;
    *axis = {in_units(axis->per_x) / kPlaceUnit, in_units(axis->per_y) / kPlaceUnit, 0};
    axis->offset = first - axis->at(0.5, 0.5);
  }
  return affine;
}

struct Columns {
  int begin;
  int end;
};

/// Those of `columns` in row `y` whose place on this axis lies within `length`.
Columns inside(Columns columns, const Affine::Axis& axis, int y, int length) {
  const auto is_inside = [&](int x) {
    const double place = axis.at(x + 0.5, y + 0.5);
    return place >= 0 && place < length;
  };
  if (axis.per_x != 0) {  // A generous guess spares most of the search.
    constexpr double kRounding = 1e-6;
    const double first = axis.at(0.5, y + 0.5);
    const auto [low, high] =
        std::minmax({(-kRounding - first) / axis.per_x, (length + kRounding - first) / axis.per_x});
    columns.begin = static_cast<int>(std::clamp<double>(low, columns.begin, columns.end));
    columns.end = static_cast<int>(std::clamp<double>(high + 1, columns.begin, columns.end));
  }
  while (columns.begin < columns.end && !is_inside(columns.begin)) ++columns.begin;
  while (columns.begin < columns.end && !is_inside(columns.end - 1)) --columns.end;
  return columns;
}

Columns inside(const Affine& affine, int y, Size source) {
  return inside(inside({0, affine.size.width}, affine.x, y, source.width), affine.y, y, source.height);
}

void pick_nearest(const Pixels& source, const Affine& given, const Canvas& out) {
  const Affine affine = steps_in_fixed_point(given) ? rounded_to_fixed_point(given) : given;
  const std::size_t bytes = source.pixel_bytes();
  Point first = {affine.x.offset + affine.x.per_y * 0.5 + affine.x.per_x * 0.5,
                 affine.y.offset + affine.y.per_y * 0.5 + affine.y.per_x * 0.5};
  for (int y = 0; y < out.height; ++y, first = {first[0] + affine.x.per_y, first[1] + affine.y.per_y}) {
    Point place = first;
    for (int x = 0; x < out.width; ++x, place = {place[0] + affine.x.per_x, place[1] + affine.y.per_x}) {
      if (!(place[0] >= 0 && place[0] < source.width && place[1] >= 0 && place[1] < source.height)) continue;
      std::memcpy(out.writable_row(y) + x * bytes,
                  source.row(static_cast<int>(place[1])) + static_cast<std::size_t>(place[0]) * bytes, bytes);
    }
  }
}

/// The value at `place` among `length` pixels, each of which `value_of` gives. The edges are repeated.
template <typename ValueOf>
double interpolate(double place, int length, Interpolation interpolation, ValueOf value_of) {
  const double before = std::floor(place - 0.5);
  const double part = place - 0.5 - before;
  const auto at = [&](int step) { return value_of(std::clamp(static_cast<int>(before) + step, 0, length - 1)); };
  const double low = at(0);
  const double high = at(1);
  if (interpolation == Interpolation::kBilinear) return low + (high - low) * part;
  const double lower = at(-1);
  const double cubed = (low - lower) + (at(2) - high);
  return low + part * ((high - lower) + part * ((lower - low - cubed) + part * cubed));
}

void blend_neighbours(const Pixels& source, const Affine& affine, Interpolation interpolation, const Canvas& out,
                      Scratch& scratch) {
  const auto channels = static_cast<std::size_t>(source.channels);
  const Canvas wide(source.size(), {.channels = source.channels, .dtype = DType::kFloat64}, scratch);
  for (int y = 0; y < source.height; ++y) {
    cast_elements(source.row(y), source.dtype, wide.writable_row(y), wide.dtype, source.width * channels);
  }
  const std::span<double> values = scratch.allocate<double>(out.width * channels);
  for (int y = 0; y < out.height; ++y) {
    const Columns columns = inside(affine, y, source.size());
    const std::size_t count = (columns.end - columns.begin) * channels;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t x = columns.begin + i / channels;
      const Point centre = {static_cast<double>(x) + 0.5, y + 0.5};
      values[i] = interpolate(affine.y.at(centre[0], centre[1]), source.height, interpolation, [&](int row) {
        return interpolate(affine.x.at(centre[0], centre[1]), source.width, interpolation,
                           [&](int column) { return wide.row<double>(row)[column * channels + i % channels]; });
      });
    }
    cast_elements(values.data(), DType::kFloat64, out.writable_row(y) + columns.begin * out.pixel_bytes(), out.dtype,
                  count);
  }
}

/// Calls `warp_run(job, x, y)` for each run of up to `run` pixels that lie inside the source, and fills the others.
template <typename WarpRun>
Planes warp_by_runs(const Canvas& source, const Affine& affine, int run, const std::uint8_t* fill, Scratch& scratch,
                    WarpRun warp_run) {
  const Planes out(affine.size, source, scratch);
  WarpJob job = {.pixels = source.row(0),
                 .stride = static_cast<std::int32_t>(source.stride),
                 .width = source.width,
                 .height = source.height,
                 .channels = source.channels,
                 .out_stride = out.plane_stride};
  for (int y = 0; y < out.height; ++y) {
    const Columns columns = inside(affine, y, source.size());
    for (int x = columns.begin; x < columns.end; x += run) {
      job.count = static_cast<std::size_t>(std::min(run, columns.end - x));
      job.out = out.plane(0, y) + x;
      warp_run(job, x, y);
    }
    for (int c = 0; c < out.channels; ++c) {
      std::fill(out.plane(c, y), out.plane(c, y) + columns.begin, fill[c]);
      std::fill(out.plane(c, y) + columns.end, out.plane(c, y + 1), fill[c]);
    }
  }
  return out;
}

}  // namespace

bool can_warp_bytes(const Pixels& source, const Affine& affine, Interpolation interpolation) {
  const bool is_small =
      std::max(source.width, source.height) < kMostPlace && source.row_bytes() * source.height < std::size_t{1} << 31;
  return source.dtype == DType::kUInt8 && source.channels <= 4 && !has_alpha(source) && is_small &&
         (interpolation == Interpolation::kNearest ? steps_in_fixed_point(affine) : fits_fixed_point(affine));
}

Planes warp_bytes(const Canvas& source, const Affine& affine, Interpolation interpolation, const std::uint8_t* fill,
                  Scratch& scratch) {
  const PixelKernels& kernels = chosen_kernels().pixels;
  const bool picks = interpolation == Interpolation::kNearest || affine.moves_whole_pixels();
  const auto kernel = picks                                       ? kernels.warp_nearest
                      : interpolation == Interpolation::kBilinear ? kernels.warp_bilinear
                                                                  : kernels.warp_bicubic;
  const Affine map = picks ? rounded_to_fixed_point(affine) : affine;
  // Blends count from the pixels' centres, and begin anew before the rounding of the step adds up.
  const double centre = picks ? 0 : 0.5;
  const int run = picks ? map.size.width : 64;
  const std::uint32_t step_x = fixed_place(map.x.per_x);
  const std::uint32_t step_y = fixed_place(map.y.per_x);
  return warp_by_runs(source, map, run, fill, scratch, [&](WarpJob job, int x, int y) {
    job.x = fixed_place(map.x.at(x + 0.5, y + 0.5) - centre);
    job.y = fixed_place(map.y.at(x + 0.5, y + 0.5) - centre);
    job.step_x = step_x;
    job.step_y = step_y;
    kernel(job);
  });
}

Planes warp_bytes_exactly(const Canvas& source, const Affine& affine, Interpolation interpolation,
                          const std::uint8_t* fill, Scratch& scratch) {
  if (interpolation == Interpolation::kNearest) return warp_bytes(source, affine, interpolation, fill, scratch);
  const auto taps_of = [&](const Affine::Axis& axis) {
    const auto is_whole = [](double number) { return number == std::floor(number); };
    const bool meets_centres = is_whole(axis.per_x) && is_whole(axis.per_y) && is_whole(axis.offset) &&
                               is_whole((axis.per_x + axis.per_y + 1) / 2);
    return meets_centres ? 1 : interpolation == Interpolation::kBilinear ? 2 : 4;
  };
  const int taps_x = taps_of(affine.x);
  const int taps_y = taps_of(affine.y);
  return warp_by_runs(source, affine, affine.size.width, fill, scratch, [&](const WarpJob& job, int x, int y) {
    chosen_kernels().pixels.warp_exactly({job,
                                          x,
                                          {affine.x.per_x, affine.x.per_y * (y + 0.5), affine.x.offset, taps_x},
                                          {affine.y.per_x, affine.y.per_y * (y + 0.5), affine.y.offset, taps_y}});
  });
}

Pixels warp_any(const Pixels& source, const Affine& affine, Interpolation interpolation, const std::uint8_t* fill,
                Scratch& scratch) {
  const Canvas out(affine.size, source, scratch);
  repeat_pixel({fill, source.pixel_bytes()}, out.bytes);
  if (interpolation == Interpolation::kNearest || affine.moves_whole_pixels()) {
    pick_nearest(source, affine, out);
  } else if (has_alpha(source) && source.dtype == DType::kUInt8) {
    blend_neighbours(multiply_by_alpha(source, scratch), affine, interpolation, out, scratch);
    divide_by_alpha(out);
  } else {
    blend_neighbours(source, affine, interpolation, out, scratch);
  }
  return out;
}

}  // namespace dlfeed::image
