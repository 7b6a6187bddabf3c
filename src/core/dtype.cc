#include "dlfeed/dtype.h"

#include <array>

#include "core/fail.h"

namespace dlfeed {
namespace {

struct Description {
  std::string_view name;
  std::size_t size;
};

// In the order of DType.
constexpr std::array<Description, 15> kDescriptions = {{
    {"bool", 1},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex64", 8},
    {"complex128", 16},
}};

}  // namespace

std::size_t size_of(DType dtype) { return kDescriptions[static_cast<std::size_t>(dtype)].size; }

std::string_view name_of(DType dtype) { return kDescriptions[static_cast<std::size_t>(dtype)].name; }

DType dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kDescriptions.size(); ++i) {
    if (kDescriptions[i].name == name) return static_cast<DType>(i);
  }
  fail<ArgumentError>("There is no dtype '{}'. The dtypes are {}.", name,
                      quoted_list(kDescriptions, [](const Description& dtype) { return dtype.name; }));
}

void detail::require_dtype(DType held, DType asked) {
  if (held != asked) fail<ArgumentError>("The elements are {}, not {}.", name_of(held), name_of(asked));
}

}  // namespace dlfeed
