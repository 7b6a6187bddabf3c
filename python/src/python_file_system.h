#pragma once

#include "dlfeed/file_system.h"
#include "python/src/gil.h"

namespace dlfeed::python {

/// Calls a function that raises only OSError, which becomes a StorageError if its `errno` is EIO, and else an IoError.
/// Their messages start with `what`. The caller must hold the GIL.
nb::object call_for_io(const std::string& what, nb::handle function, std::initializer_list<nb::handle> arguments = {});

/// A remote store whose calls go to a `dlfeed._fsspec.Adapter`.
FileSystemPtr python_file_system(nb::object adapter);

}  // namespace dlfeed::python
