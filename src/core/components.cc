#include "core/components.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "dlfeed/version.h"

namespace dlfeed {

std::span<const Component> components() {
  static constexpr std::array kAll = {
#include <component_table.inc>
  };
  return kAll;
}

void fail_without(std::string_view component) {
  const Component& missing = *std::ranges::find(components(), component, &Component::name);
  fail<MissingComponent>(
      "{} needs the component '{}', which this build of dlfeed lacks. Install {}, and build it again with -D{}=ON.",
      missing.description, missing.name, missing.packages, missing.option);
}

}  // namespace dlfeed
