#pragma once

#include "dlfeed/value.h"

/// The few changes of type that a Writer makes, none of which loses anything.
namespace dlfeed {

/// Whether the field has held only empty lists. NumPy makes float64 of one, which says nothing of what it might hold.
bool is_untyped(const Field& field);

/// Whether a field that `is_untyped` can take the type of this value.
bool is_list(const Value& value);

/// The value in the field's type, if it is an empty list for a field of lists, or integers that a float field holds
/// exactly. Any other stays as it is. Throws ArgumentError for integers that would be rounded.
Value coerced(const Value& value, const Field& field, Scratch& scratch);

}  // namespace dlfeed
