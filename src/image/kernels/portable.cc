#include <hwy/cache_control.h>
#include <hwy/highway.h>
#include <cstring>

#include "core/half.h"
#include "image/kernels/kernels.h"

// NOLINTBEGIN(modernize-avoid-c-arrays)

HWY_BEFORE_NAMESPACE();

// Only code under Highway's own target options can inline its operations, and on Arm those exceed the compiler's.
#include "image/kernels/vectorised.h"

namespace dlfeed::image {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// 128-bit vectors through Highway: NEON on Arm, SSSE3 on x86. `avx2.cc` describes the operations.
struct Portable {
  static constexpr hn::Full128<std::int32_t> kInts{};
  static constexpr hn::Full128<std::uint8_t> kBytes{};
  static constexpr hn::Full128<float> kFloats{};
  static constexpr hn::Full32<std::uint8_t> kLaneBytes{};
  static constexpr hn::Full64<std::int16_t> kLaneWords{};

  using Ints = hn::Vec128<std::int32_t>;
  using Floats = hn::Vec128<float>;
  static constexpr std::size_t kLanes = 4;
  static constexpr std::size_t kWindow = 16;
  static constexpr bool kHasTwoWindows = false;

  static Ints splat(std::int32_t value) { return hn::Set(kInts, value); }
  static Ints load(const std::int32_t* from) { return hn::LoadU(kInts, from); }
  static void store(Ints values, std::int32_t* to) { hn::StoreU(values, kInts, to); }
  static Ints add(Ints a, Ints b) { return hn::Add(a, b); }
  static Ints multiply(Ints a, Ints b) { return hn::Mul(a, b); }
  static Ints mask(Ints a, Ints b) { return hn::And(a, b); }
  template <int kBits>
  static Ints shift_right(Ints values) {
    return hn::ShiftRight<kBits>(values);
  }
  static Ints clamp_to_byte(Ints values) { return hn::Min(hn::Max(values, splat(0)), splat(255)); }

  static Ints pick(const std::uint8_t* window, Ints offsets) {
    return hn::BitCast(kInts, hn::TableLookupBytesOr0(hn::LoadU(kBytes, window), hn::BitCast(kBytes, offsets)));
  }
  static Ints gather(const std::uint8_t* row, Ints offsets) {
    std::int32_t lanes[kLanes];
    store(offsets, lanes);
    for (std::int32_t& lane : lanes) std::memcpy(&lane, row + lane, sizeof(lane));
    return load(lanes);
  }

  static Ints load_bytes(const std::uint8_t* from) { return hn::PromoteTo(kInts, hn::LoadU(kLaneBytes, from)); }
  static void store_bytes(Ints values, void* to) {
    hn::StoreU(hn::DemoteTo(kLaneBytes, values), kLaneBytes, static_cast<std::uint8_t*>(to));
  }
  static void store_words(Ints values, void* to) {
    hn::StoreU(hn::DemoteTo(kLaneWords, values), kLaneWords, static_cast<std::int16_t*>(to));
  }

  static Floats splat_float(float value) { return hn::Set(kFloats, value); }
  static Floats load_floats(const float* from) { return hn::LoadU(kFloats, from); }
  static Floats scale(Ints values, Floats subtract, Floats multiply) {
    return hn::Mul(hn::Sub(hn::ConvertTo(kFloats, values), subtract), multiply);
  }
  static Ints bits_of(Floats values) { return hn::BitCast(kInts, values); }
  static void store_floats(Floats values, void* to) { hn::StoreU(values, kFloats, static_cast<float*>(to)); }
  static void stream_floats(Floats values, void* to) { hn::Stream(values, kFloats, static_cast<float*>(to)); }
  static void fence() { hwy::FlushStream(); }
  // Highway's own conversion truncates where the CPU has no instruction for it.
  static void store_float16(Floats values, void* to) {
    float lanes[kLanes];
    store_floats(values, lanes);
    for (std::size_t i = 0; i < kLanes; ++i) static_cast<Float16*>(to)[i] = to_float16(lanes[i]);
  }

  static void split(const std::uint8_t* pixels, std::uint8_t* planes, std::size_t stride) {
    hn::Vec128<std::uint8_t> colors[3];
    hn::LoadInterleaved3(kBytes, pixels, colors[0], colors[1], colors[2]);
    for (std::size_t c = 0; c < 3; ++c) hn::StoreU(colors[c], kBytes, planes + c * stride);
  }
  static void merge(const std::uint8_t* planes, std::size_t stride, std::uint8_t* pixels) {
    hn::StoreInterleaved3(hn::LoadU(kBytes, planes), hn::LoadU(kBytes, planes + stride),
                          hn::LoadU(kBytes, planes + 2 * stride), kBytes, pixels);
  }
};

}  // namespace

constinit const Kernels kPortableKernels = Vectorised<Portable>::kernels("portable");

}  // namespace dlfeed::image

HWY_AFTER_NAMESPACE();

// NOLINTEND(modernize-avoid-c-arrays)
