#pragma once

#include <filesystem>
#include <vector>

namespace dlfeed {

/// The paths that `sources` name, with globs expanded, in natural order. A source that matches nothing is an IoError.
std::vector<std::filesystem::path> expand_sources(const std::vector<std::filesystem::path>& sources);

}  // namespace dlfeed
