#pragma once

#include <memory>

namespace dlfeed {

template <auto Close>
struct Closer {
  template <typename T>
  void operator()(T* resource) const {
    Close(resource);
  }
};

/// Owns a C library's resource: `Handle<MDB_env, mdb_env_close>`.
template <typename T, auto Close>
using Handle = std::unique_ptr<T, Closer<Close>>;

}  // namespace dlfeed
