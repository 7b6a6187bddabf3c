#include "formats/file_values.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/fields.h"
#include "core/text.h"
#include "formats/numpy/header.h"

namespace dlfeed::formats {
namespace {

constexpr std::array<std::string_view, 14> kExtensions = {".jpg",  ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif",
                                                          ".tiff", ".bmp",  ".gif", ".ppm",  ".pgm", ".pbm",  ".pnm"};

}  // namespace

bool is_image_name(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return dot != std::string_view::npos && std::ranges::count(kExtensions, ascii_lower(name.substr(dot))) != 0;
}

std::string image_extensions() { return quoted_list(kExtensions, std::identity()); }

Field field_of_arrays(const std::string& name, Bytes first, bool sizes_differ) {
  Scratch scratch;
  Field field = field_of(name, numpy::value_of_file(first, scratch));
  for (std::size_t axis = 0; sizes_differ && axis < field.shape.size(); ++axis) field.shape[axis] = kVaries;
  return field;
}

Value value_of_file(const Field& field, Bytes file, Scratch& scratch) {
  if (field.kind != Kind::kArray) return string_value(field.kind, file);
  const Value value = numpy::value_of_file(file, scratch);
  if (!holds(field, value))
    fail<SampleError>("Its '{}' is {}, and that of the first sample {}.", field.name, type_of(value), type_of(field));
  return value;
}

}  // namespace dlfeed::formats
