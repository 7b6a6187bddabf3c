#pragma once

#include <string_view>

#include "dlfeed/error.h"

/// `cmake/components.cmake` lists the components. Each source file of the library has `DLFEED_WITH_<NAME>` as 1 or 0.
namespace dlfeed {

/// It is no SampleError, so `on_error` never passes over it.
class MissingComponent : public Error {
 public:
  using Error::Error;
};

/// Throws the MissingComponent that says how to get the component of that name.
[[noreturn]] void fail_without(std::string_view component);

}  // namespace dlfeed
