#pragma once

#include <optional>

#include "dlfeed/dataset.h"

/// Reading one field of any dataset, or a part of it: from its origin, and no more of it than that needs to.
namespace dlfeed {

/// The context for another sample. What is read with it is not yet counted in `context`.
inline ReadContext context_at(std::uint64_t index, ReadContext context) {
  context.index = index;
  context.rooms = {};
  return context;
}

/// Those of the field's origin for that sample.
FieldTraits traits_at(const Dataset& dataset, std::size_t field, std::uint64_t index);

/// The shape of the array at `context.index`, if the schema or the origin knows it.
std::optional<Shape> known_shape(const Dataset& dataset, std::size_t field, ReadContext& context);

Value read_field(const Dataset& dataset, std::size_t field, std::uint64_t index, ReadContext& context);

/// As `Dataset::read_box`, but the box may be empty, and an origin that has no boxes is read sample by sample.
void read_box_of(const Dataset& dataset, std::size_t field, const Box& box, std::span<std::byte> into,
                 ReadContext& context);
void locate_box_of(const Dataset& dataset, std::size_t field, const Box& box, ReadContext& context,
                   ReadRequests& requests);

}  // namespace dlfeed
