#include "dlfeed/schema.h"

#include <array>

#include "core/fail.h"

namespace dlfeed {
namespace {

// In the order of Kind.
constexpr std::array<std::string_view, 5> kKindNames = {"array", "image", "text", "bytes", "text list"};

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames[static_cast<std::size_t>(kind)]; }

std::optional<std::size_t> Schema::find(std::string_view name) const {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].name == name) return i;
  }
  return std::nullopt;
}

std::size_t Schema::position_of(std::string_view name) const {
  if (const auto position = find(name)) return *position;
  fail<ArgumentError>("The dataset has no field '{}'. Its fields are {}.", name,
                      quoted_list(fields, [](const Field& field) { return field.name; }));
}

}  // namespace dlfeed
