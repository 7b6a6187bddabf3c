#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/transform.h"

#pragma GCC visibility push(default)

namespace dlfeed::detail {

/// The base of dlfeed's own steps.
class BuiltIn : public Transform {
 public:
  /// What the step does to an image, which decides the inputs that it accepts.
  enum class Effect : std::uint8_t {
    kLazyGeometry,  ///< It crops, flips or resizes, which waits until the pixels are needed.
    kGeometry,      ///< It moves pixels at once.
    kColor,         ///< It needs grey or RGB levels, and skips masks.
    kOther,
  };

  /// Whether the step moves pixels in a way that a mask must follow.
  enum class Motion : std::uint8_t {
    kNone,
    kFixed,   ///< It resizes, crops or pads all samples alike. A mask may have a size of its own.
    kMirror,  ///< It flips every sample.
    kRandom,
  };

  std::string_view name() const { return name_; }
  Effect effect() const { return effect_; }
  Motion motion() const { return motion_; }

  bool is_repeatable() const override { return true; }
  StepStructure structure() const override {
    return {.needs_pixels = effect_ != Effect::kLazyGeometry, .takes_frames = true};
  }
  void infer_types(TypeChecker& checker) const final;

  /// Called when a loader is built: refuses input types that the transform cannot take, and records the types that it
  /// gives.
  virtual void check_types(TypeChecker& checker) const;

 protected:
  explicit BuiltIn(std::string_view name, Effect effect = Effect::kOther, Motion motion = Motion::kNone)
      : name_(name), effect_(effect), motion_(motion) {}

 private:
  std::string_view name_;
  Effect effect_;
  Motion motion_;
};

}  // namespace dlfeed::detail

/// The arguments that several steps take.
namespace dlfeed::transforms {

/// Masks always take the nearest pixel.
enum class Interpolation : std::uint8_t { kNearest, kBilinear, kBicubic };

struct Size {
  Size(int side) : height(side), width(side) {}
  Size(int rows, int columns) : height(rows), width(columns) {}

  friend bool operator==(const Size&, const Size&) = default;

  int height;
  int width;
};

/// The lower and upper bounds of a random draw.
using Range = std::array<double, 2>;

enum class PaddingMode : std::uint8_t { kConstant, kEdge, kReflect, kSymmetric };

struct Padding {
  Padding(int all = 0) : Padding(all, all) {}
  Padding(int sides, int ends) : Padding(sides, ends, sides, ends) {}
  Padding(int on_left, int on_top, int on_right, int on_bottom)
      : left(on_left), top(on_top), right(on_right), bottom(on_bottom) {}

  int left;
  int top;
  int right;
  int bottom;
};

/// The value of pixels that lie outside the source image. `fields` overrides `masks`, which overrides `values`.
struct Fill {
  /// One value for all channels, or one for each.
  std::vector<double> values{0};
  /// For masks, such as the class that the loss ignores.
  std::optional<double> masks{};
  /// The values for single fields, by name.
  std::map<std::string, std::vector<double>, std::less<>> fields{};
};

}  // namespace dlfeed::transforms

#pragma GCC visibility pop
