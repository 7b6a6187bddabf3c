#pragma once

#include <dlfcn.h>

namespace dlfeed::cuda {

/// Sets `function` to a symbol of a library that was opened at run time. False if it has none of that name.
template <typename Function>
bool look_up(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  return function != nullptr;
}

}  // namespace dlfeed::cuda
