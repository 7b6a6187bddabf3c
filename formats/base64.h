#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dlfeed::formats {

/// Empty if the text is not in Base64.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace dlfeed::formats
