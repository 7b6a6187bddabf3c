#pragma once

#include <string>
#include <string_view>

/// What the text of a cell says about whether it is a path.
namespace dlfeed::formats {

/// Whether the cell starts with a scheme, such as `https://`.
bool is_url(std::string_view cell);

/// Whether the cell has the extension of an image or a `.npy` file, and is no URL.
bool looks_like_path(std::string_view cell);

/// Replaces the backslashes of Windows by `/`.
std::string with_slashes(std::string_view path);

}  // namespace dlfeed::formats
