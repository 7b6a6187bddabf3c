#pragma once

#include <string>
#include <string_view>

namespace dlfeed::io {

/// Escapes all but letters, digits and "-._~", as a query's values need.
std::string percent_encoded(std::string_view text);
/// Escapes each name in a path, and keeps the slashes.
std::string percent_encoded_path(std::string_view path);
std::string percent_decoded(std::string_view text);

}  // namespace dlfeed::io
