#pragma once

#include <span>
#include <string_view>

#pragma GCC visibility push(default)

namespace dlfeed {

/// The library's version, such as "0.1.0".
std::string_view version();

/// A format, a codec or a store that a build may leave out.
struct Component {
  /// Such as "parquet".
  std::string_view name;
  /// What needs it, as errors say.
  std::string_view description;
  /// Its CMake option, and the Debian packages of its libraries.
  std::string_view option;
  std::string_view packages;
  bool is_built;
};

/// All components, whether this build has them or not.
std::span<const Component> components();

}  // namespace dlfeed

#pragma GCC visibility pop
