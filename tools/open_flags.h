#pragma once

#include <CLI/CLI.hpp>

#include "dlfeed/open.h"

namespace dlfeed::tools {

/// Adds a flag for each way to open a dataset. Parsing sets `options`, which must outlive `app`, and throws
/// ArgumentError for a bad value.
void add_open_flags(CLI::App& app, OpenOptions& options);

}  // namespace dlfeed::tools
