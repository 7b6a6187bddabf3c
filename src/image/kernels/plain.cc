#include <algorithm>
#include <cstring>

#include "core/half.h"
#include "image/kernels/kernels.h"
#include "image/kernels/lanewise.h"

namespace dlfeed::image {
namespace {

constexpr std::int32_t kHalf = 1 << (kWeightBits - 1);

std::uint8_t to_byte(std::int32_t sum) { return static_cast<std::uint8_t>(std::clamp(sum >> kWeightBits, 0, 255)); }

void store_float(float value, DType dtype, std::byte* out, std::size_t i) {
  if (dtype == DType::kFloat32) {
    std::memcpy(out + 4 * i, &value, 4);
  } else {
    const std::uint16_t bits = dtype == DType::kFloat16 ? to_float16(value).bits : to_bfloat16(value).bits;
    std::memcpy(out + 2 * i, &bits, 2);
  }
}

void split(const std::uint8_t* pixels, std::size_t width, std::size_t channels, std::uint8_t* planes,
           std::size_t stride) {
  for (std::size_t c = 0; c < channels; ++c) {
    for (std::size_t x = 0; x < width; ++x) planes[c * stride + x] = pixels[x * channels + c];
  }
}

void merge(const std::uint8_t* planes, std::size_t width, std::size_t channels, std::size_t stride,
           std::uint8_t* pixels) {
  for (std::size_t c = 0; c < channels; ++c) {
    for (std::size_t x = 0; x < width; ++x) pixels[x * channels + c] = planes[c * stride + x];
  }
}

void blend(const BlendJob& job) {
  for (std::size_t i = 0; i < job.count; ++i) {
    std::int32_t sum = kHalf;
    for (std::size_t tap = 0; tap < job.taps; ++tap) sum += job.first_row[tap * job.stride + i] * job.weights[tap];
    job.out[i] = to_byte(sum);
  }
}

// With one lane and no window, a group is an output and its offset is its place in the row.
void horizontal(const HorizontalJob& job) {
  const ColumnTaps& columns = job.columns;
  for (std::size_t c = 0; c < job.channels; ++c) {
    for (std::size_t x = 0; x < columns.groups; ++x) {
      const std::uint8_t* in = job.planes + c * job.plane_stride + columns.offsets[x];
      std::int32_t sum = kHalf;
      for (std::size_t tap = 0; tap < columns.taps; ++tap) sum += in[tap] * columns.weights[x * columns.taps + tap];
      job.out[c * job.out_stride + x] = to_byte(sum);
    }
  }
}

void vertical(const VerticalJob& job) {
  for (std::size_t c = 0; c < job.channels; ++c) {
    std::byte* const out = job.out + c * job.out_stride;
    for (std::size_t x = 0; x < job.width; ++x) {
      std::int32_t sum = kHalf;
      for (std::size_t tap = 0; tap < job.taps; ++tap) sum += job.rows[tap][c * job.stride + x] * job.weights[tap];
      if (job.dtype == DType::kUInt8) {
        out[x] = static_cast<std::byte>(to_byte(sum));
      } else {
        store_float((static_cast<float>(to_byte(sum)) - job.subtract[c]) * job.multiply[c], job.dtype, out, x);
      }
    }
  }
}

void scale(const ScaleJob& job) {
  for (std::size_t i = 0; i < job.count; ++i) {
    store_float((static_cast<float>(job.in[i]) - job.subtract[i]) * job.multiply[i], job.dtype, job.out, i);
  }
}

struct OneLane {
  using Ints = std::int32_t;
  using Floats = float;
  static constexpr std::size_t kLanes = 1;

  static Ints load_bytes(const std::uint8_t* from) { return *from; }
  static void store_bytes(Ints value, void* to) { *static_cast<std::uint8_t*>(to) = static_cast<std::uint8_t>(value); }
  static void store_float16(Floats value, std::byte* to) { store_float(value, DType::kFloat16, to, 0); }
  static Ints gather(const std::uint8_t* row, Ints offset) {
    std::memcpy(&offset, row + offset, sizeof(offset));
    return offset;
  }
};

}  // namespace

const Kernels kPlainKernels = {.name = "plain",
                               .lanes = 1,
                               .window = 0,
                               .has_two_windows = false,
                               .taps_at_once = 1,
                               .arrange = nullptr,
                               .split = split,
                               .merge = merge,
                               .blend = blend,
                               .horizontal = horizontal,
                               .vertical = vertical,
                               .scale = scale,
                               .finish = [] {},
                               .pixels = Lanewise<OneLane>::kernels()};

}  // namespace dlfeed::image
