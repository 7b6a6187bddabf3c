#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/dtype.h"
#include "dlfeed/roles.h"
#include "dlfeed/shape.h"

#pragma GCC visibility push(default)

namespace dlfeed {

enum class Kind : std::uint8_t {
  kArray,  ///< Numbers; a scalar is an array with no axes.
  kImage,  ///< The bytes of an image file.
  kText,   ///< UTF-8.
  kBytes,
  kTextList,  ///< Any number of strings, as a JSON array. `text_list.h` makes and splits them.
};

/// "array", "image", "text", "bytes" or "text list".
std::string_view name_of(Kind kind);

struct Field {
  std::string name{};
  Kind kind = Kind::kArray;
  /// `dtype` and `shape` apply only to arrays.
  DType dtype = DType::kUInt8;
  Shape shape{};
  Annotation annotation{};
  /// For images that were annotated as a viewer shows them. They are always turned upright by their EXIF.
  bool follows_exif = false;

  friend bool operator==(const Field&, const Field&) = default;
};

struct Schema {
  std::vector<Field> fields{};
  /// The name of each label, or empty.
  std::vector<std::string> classes{};

  std::optional<std::size_t> find(std::string_view name) const;

  /// The field's position. For an unknown name, throws an ArgumentError that lists the fields.
  std::size_t position_of(std::string_view name) const;
};

}  // namespace dlfeed

#pragma GCC visibility pop
