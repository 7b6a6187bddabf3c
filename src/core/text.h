#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dlfeed {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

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

/// Removes white space, including no-break spaces, from both ends.
std::string_view trim(std::string_view text);

/// The pieces between any of the characters in `separators`. Empty text has none.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// The lines, with a newline between each two.
std::string join_lines(const std::vector<std::string>& lines);

/// Empty unless all of `text` is such a number.
template <typename Number>
std::optional<Number> parse_as(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Empty unless all of `text` is decimal digits.
inline std::optional<std::uint64_t> parse_number(std::string_view text) { return parse_as<std::uint64_t>(text); }

/// Formats a size, such as "56.1 MB".
std::string size_text(std::uint64_t bytes);

}  // namespace dlfeed
