#pragma once

#include <string>
#include <string_view>

namespace dlfeed {

/// `encoding` is a name that iconv knows, such as "UTF-16LE". Throws SampleError for text that is not in it.
std::string to_utf8(std::string_view text, const char* encoding);

}  // namespace dlfeed
