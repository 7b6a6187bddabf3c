#pragma once

#include <string>
#include <string_view>

/// Text for people at a terminal.
namespace dlfeed {

/// Escapes control characters as `printable` does, and the newline too, as `\x0a`. For names.
std::string one_line(std::string_view text);

/// Wraps the text at spaces, and ends it with a newline. `bullet` starts the first line, and as many spaces the others.
std::string wrapped(std::string_view text, std::size_t columns, std::string_view bullet = "");

/// A bar that fills `share` of `columns`. It is empty only for a share of 0.
std::string bar(double share, std::size_t columns);

/// The width of the terminal behind a descriptor, or 80.
std::size_t columns_of(int descriptor);

}  // namespace dlfeed
