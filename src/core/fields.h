#pragma once

#include <string>
#include <string_view>

#include "dlfeed/open.h"
#include "dlfeed/schema.h"
#include "dlfeed/value.h"

namespace dlfeed {

/// A field with exactly the kind, dtype and shape of `value`.
Field field_of(std::string_view name, const Value& value);

/// "float32 (None, 3)", or "text".
std::string type_of(const Field& field);
inline std::string type_of(const Value& value) { return type_of(field_of("", value)); }

/// Whether one field can hold the values of both: they differ at most in the lengths of axes.
bool same_type(const Field& a, const Field& b);

/// Sets to `kVaries` each axis of the field on which `shape`, of the same rank, differs from it.
void widen(Field& field, const Shape& shape);

/// A value of any kind but an array.
Value string_value(Kind kind, std::span<const std::byte> bytes);

/// Whether `value` is what `field` promises.
bool holds(const Field& field, const Value& value);

/// That of an array's first axis, the characters of text, the items of a list of text, or the number of bytes. A scalar
/// and an image have none.
std::optional<std::uint64_t> length_of(const Value& value);

bool is_integer_array(const Field& field);
/// Whether each of its values is a single integer, as a class label is.
bool is_whole_number(const Field& field);
/// The number in a value of a field that `is_whole_number`.
std::int64_t whole_number_in(const Value& value);

/// The kind of that name: "image", "array", "text", "bytes", "path", "class" or "classes". Throws ArgumentError.
FieldKind field_kind_named(std::string_view name);
std::string_view name_of(FieldKind kind);

/// Throws ArgumentError for a name that is empty, not UTF-8 or reserved.
void check_field_name(std::string_view name);

}  // namespace dlfeed
