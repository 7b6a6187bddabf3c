#pragma once

#include <cstdlib>
#include <optional>
#include <string_view>

#include "core/text.h"

namespace dlfeed {

/// An empty variable counts as unset.
inline std::optional<std::string_view> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace dlfeed
