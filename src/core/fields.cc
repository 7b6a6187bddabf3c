#include "core/fields.h"

#include <algorithm>
#include <array>

#include "core/bytes.h"
#include "core/cast.h"
#include "core/fail.h"
#include "core/text.h"
#include "dlfeed/text_list.h"

namespace dlfeed {
namespace {

// In the order of FieldKind.
constexpr std::array<std::string_view, 7> kFieldKindNames = {"image", "array", "text",   "bytes",
                                                             "path",  "class", "classes"};

}  // namespace

Field field_of(std::string_view name, const Value& value) {
  if (value.kind() != Kind::kArray) return {.name = std::string(name), .kind = value.kind()};
  return {.name = std::string(name), .kind = Kind::kArray, .dtype = value.dtype(), .shape = value.shape()};
}

std::string type_of(const Field& field) {
  if (field.kind != Kind::kArray) return std::string(name_of(field.kind));
  return fmt::format("{} {}", name_of(field.dtype), to_string(field.shape));
}

bool same_type(const Field& a, const Field& b) {
  return a.kind == b.kind && (a.kind != Kind::kArray || (a.dtype == b.dtype && a.shape.size() == b.shape.size()));
}

void widen(Field& field, const Shape& shape) {
  if (field.kind != Kind::kArray) return;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (field.shape[axis] != shape[axis]) field.shape[axis] = kVaries;
  }
}

Value string_value(Kind kind, Bytes bytes) {
  return kind == Kind::kImage      ? Value::image(bytes)
         : kind == Kind::kText     ? Value::text(text_of(bytes))
         : kind == Kind::kTextList ? Value::text_list(text_of(bytes))
                                   : Value::bytes(bytes);
}

bool holds(const Field& field, const Value& value) {
  if (field.kind != value.kind()) return false;
  if (field.kind != Kind::kArray) return true;
  const auto allows = [](std::int64_t promised, std::int64_t length) {
    return promised == kVaries || promised == length;
  };
  return field.dtype == value.dtype() &&
         std::equal(field.shape.begin(), field.shape.end(), value.shape().begin(), value.shape().end(), allows);
}

std::optional<std::uint64_t> length_of(const Value& value) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  if (value.kind() == Kind::kText) return std::ranges::count_if(value.as_text(), starts_character);
  if (value.kind() == Kind::kTextList) return items_of_text_list(value.as_text()).size();
  if (value.kind() == Kind::kImage || value.shape().empty()) return std::nullopt;
  return value.shape()[0];
}

bool is_integer_array(const Field& field) {
  return field.kind == Kind::kArray && name_of(field.dtype).find("int") != std::string_view::npos;
}

bool is_whole_number(const Field& field) {
  return is_integer_array(field) && std::ranges::count(field.shape, 1) == std::ssize(field.shape);
}

std::int64_t whole_number_in(const Value& value) {
  std::int64_t number = 0;
  cast_elements(value.data().data(), value.dtype(), &number, DType::kInt64, 1);
  return number;
}

FieldKind field_kind_named(std::string_view name) {
  const auto found = std::ranges::find(kFieldKindNames, name);
  if (found == kFieldKindNames.end())
    fail<ArgumentError>("A field's kind must be one of {}, not '{}'.", quoted_list(kFieldKindNames, std::identity()),
                        name);
  return static_cast<FieldKind>(found - kFieldKindNames.begin());
}

std::string_view name_of(FieldKind kind) { return kFieldKindNames.at(static_cast<std::size_t>(kind)); }

void check_field_name(std::string_view name) {
  if (name.empty() || !is_utf8(name)) fail<ArgumentError>("A field's name must be UTF-8 and not empty: '{}'.", name);
  if (name.starts_with('_') || name.find('@') != std::string_view::npos) {
    fail<ArgumentError>("The field name '{}' is reserved: a name cannot start with '_' or hold '@'.", name);
  }
}

}  // namespace dlfeed
