#include "io/remote/percent_encoding.h"

#include <curl/curl.h>
#include <fmt/ranges.h>

#include <new>
#include <vector>

#include "core/handle.h"
#include "core/text.h"

namespace dlfeed::io {

std::string percent_encoded(std::string_view text) {
  // libcurl takes a length of 0 to mean "up to the first zero".
  if (text.empty()) return "";
  const Handle<char, curl_free> encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string percent_encoded_path(std::string_view path) {
  std::vector<std::string> names;
  for (const std::string_view name : split(path, "/")) names.push_back(percent_encoded(name));
  return fmt::to_string(fmt::join(names, "/"));
}

std::string percent_decoded(std::string_view text) {
  if (text.empty()) return "";
  int size = 0;
  const Handle<char, curl_free> decoded(curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size));
  if (!decoded) throw std::bad_alloc();
  return {decoded.get(), static_cast<std::size_t>(size)};
}

}  // namespace dlfeed::io
