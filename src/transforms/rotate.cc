#include <cmath>

#include "dlfeed/transforms/geometry.h"
#include "transforms/arguments.h"
#include "transforms/draws.h"
#include "transforms/joint.h"
#include "transforms/type_checker.h"

namespace dlfeed::transforms {
namespace {

void check_center(std::string_view step, const std::optional<image::Point>& center) {
  constexpr Bounds kNear = {"within 2^30 pixels", -0x1p30, 0x1p30};
  for (const double place : center.value_or(image::Point{})) checked_number(step, "center", place, kNear);
}

}  // namespace

RandomRotation::RandomRotation(Range degrees, RandomRotationOptions options)
    : BuiltIn("RandomRotation", Effect::kGeometry, Motion::kRandom),
      degrees_(checked_range(name(), "degrees", degrees, kFinite)),
      options_(std::move(options)) {
  check_center(name(), options_.center);
  check_fill(name(), options_.fill);
}

void RandomRotation::apply(TransformContext& context) const {
  const double degrees = draw_within(degrees_, context.rng);
  const image::Affine rotation =
      image::rotation_of(degrees, options_.center, options_.expand, common_size(context, name()));
  const bool fits_corners = options_.expand && !options_.center;
  geometry::apply(geometry::Warp{rotation, options_.interpolation, options_.fill, fits_corners}, context, name());
}

void RandomRotation::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

RandomAffine::RandomAffine(Range degrees, RandomAffineOptions options)
    : BuiltIn("RandomAffine", Effect::kGeometry, Motion::kRandom),
      degrees_(checked_range(name(), "degrees", degrees, kFinite)),
      options_(std::move(options)) {
  for (const double share : options_.translate) checked_number(name(), "translate", share, kShare);
  checked_range(name(), "scale", options_.scale, kPositive);
  checked_range(name(), "shear", options_.shear_x, kFinite);
  checked_range(name(), "shear", options_.shear_y, kFinite);
  check_center(name(), options_.center);
  check_fill(name(), options_.fill);
}

void RandomAffine::apply(TransformContext& context) const {
  const Size size = common_size(context, name());
  Rng& rng = context.rng;
  const auto shift = [&](double most) { return std::nearbyint(rng.uniform(-most, most)); };
  const image::Motion motion = {
      .angle = draw_within(degrees_, rng),
      .translation = {shift(options_.translate[0] * size.width), shift(options_.translate[1] * size.height)},
      .scale = draw_within(options_.scale, rng),
      .shear = {draw_within(options_.shear_x, rng), draw_within(options_.shear_y, rng)},
      .center = options_.center};
  geometry::apply(geometry::Warp{image::affine_of(motion, size), options_.interpolation, options_.fill}, context,
                  name());
}

void RandomAffine::check_types(detail::TypeChecker& checker) const {
  BuiltIn::check_types(checker);
  checker.expect_fill(name(), options_.fill);
}

}  // namespace dlfeed::transforms
