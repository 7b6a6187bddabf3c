#pragma once

#include <string_view>

#include "dlfeed/dataset.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

/// What the steps for arrays of any rank share.
namespace dlfeed::transforms {

/// The field's value. Throws ArgumentError unless it is an array.
Value array_of(detail::Plan& plan, std::string_view step);

/// The position of an axis that may count from the last. Throws ArgumentError if the shape has none such.
std::size_t axis_in(const Shape& shape, int axis, std::string_view step, std::string_view field);

/// Replaces the field's array by a box of it.
void cut_out(detail::Plan& plan, const Box& box, Scratch& scratch);

/// Refuses fields that are no arrays, and records that their shapes may change.
void expect_arrays(detail::TypeChecker& checker, std::string_view step);

}  // namespace dlfeed::transforms
