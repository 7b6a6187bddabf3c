#pragma once

#include <string>
#include <string_view>

namespace dlfeed {

bool is_utf8(std::string_view text);

/// Writes control characters, except the newline, and bytes that are not UTF-8 as `\xNN`, so that a file's name cannot
/// steer a terminal.
std::string printable(std::string_view text);

/// The order of Python's `sorted` on file names, which ImageFolder uses: by code point, with a byte that is not UTF-8
/// counting as U+DC00 plus its value.
bool python_less(std::string_view a, std::string_view b);

/// Runs of digits compare as numbers: "part-2" comes before "part-10".
bool natural_less(std::string_view a, std::string_view b);

std::string ascii_lower(std::string_view text);

}  // namespace dlfeed
