#pragma once

#include <string>
#include <string_view>

/// Text for people at a terminal.
namespace dlfeed {

/// As `printable`, but the newline is written as `\x0a` too. For names.
std::string one_line(std::string_view text);

/// Broken at spaces, and ended with a newline. `bullet` starts the first line, and as many spaces the others.
std::string wrapped(std::string_view text, std::size_t columns, std::string_view bullet = "");

/// `share` of `columns`, and never nothing unless it is 0.
std::string bar(double share, std::size_t columns);

/// Of the terminal behind a descriptor, or 80.
std::size_t columns_of(int descriptor);

}  // namespace dlfeed
