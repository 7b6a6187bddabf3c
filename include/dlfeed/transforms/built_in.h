#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/transform.h"

namespace dlfeed::detail {

class TypeChecker;

/// The base of dlfeed's own steps. They depend on nothing but their context, so workers may run them for an epoch that
/// never comes.
class BuiltIn : public Transform {
 public:
  enum class Role : std::uint8_t {
    kFraming,   ///< It crops, flips or resizes, which waits until the pixels are needed.
    kGeometry,  ///< It moves pixels at once.
    kColor,     ///< It needs grey or RGB levels, and skips masks.
    kOther,
  };

  /// Whether it moves pixels in a way that a mask must follow.
  enum class Motion : std::uint8_t {
    kNone,
    kFixed,   ///< It resizes, crops or pads all samples alike. A mask may have a size of its own.
    kMirror,  ///< It flips every sample.
    kRandom,
  };

  std::string_view name() const { return name_; }
  Role role() const { return role_; }
  Motion motion() const { return motion_; }

  /// Called when a loader is built: refuses input types that the transform cannot take, and records the types that it
  /// gives.
  virtual void check_types(TypeChecker& checker) const;

 protected:
  explicit BuiltIn(std::string_view name, Role role = Role::kOther, Motion motion = Motion::kNone)
      : name_(name), role_(role), motion_(motion) {}

 private:
  std::string_view name_;
  Role role_;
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

/// The lowest and the highest that are drawn.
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

/// What stands where a step shows more than the image has. The most particular that is given counts.
struct Fill {
  /// One value for all channels, or one for each.
  std::vector<double> values{0};
  /// For masks, such as the class that the loss ignores.
  std::optional<double> masks{};
  /// By a field's name.
  std::map<std::string, std::vector<double>, std::less<>> fields{};
};

}  // namespace dlfeed::transforms
