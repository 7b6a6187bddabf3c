#include "io/url.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "core/text.h"

namespace dlfeed::io {

std::string scheme_of(std::string_view path) {
  const std::size_t end = path.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-");
  // One letter is a drive of Windows.
  const bool has_scheme = end != std::string_view::npos && end > 1 && path.substr(end).starts_with("://");
  return has_scheme ? ascii_lower(path.substr(0, end)) : "";
}

bool is_web_url(std::string_view path) {
  const std::string scheme = scheme_of(path);
  return scheme == "http" || scheme == "https";
}

// libcurl's parser would refuse spaces, and the braces and brackets of a pattern.
Url::Url(std::string_view text) : scheme(scheme_of(text)) {
  const bool is_web = is_web_url(text);
  text.remove_prefix(scheme.empty() ? 0 : scheme.size() + 3);
  if (const std::size_t mark = text.find('?'); is_web && mark != std::string_view::npos) {
    query = text.substr(mark + 1);
    text = text.substr(0, mark);
  }
  host = text.substr(0, text.find('/'));
  path = text.substr(host.size());
  if (const std::size_t at = host.rfind('@'); is_web && at != std::string::npos) {
    user_info = host.substr(0, at);
    host.erase(0, at + 1);
  }
}

std::string without_secrets(std::string_view path) {
  return is_web_url(path) ? Url(path).without_secrets() : std::string(path);
}

// `lexically_normal` would also join two slashes, which a key may have.
std::string normal_url(std::string_view url) {
  if (url.find("/.") == std::string_view::npos && !url.ends_with('/')) return std::string(url);
  const std::size_t root = std::min(url.find('/', scheme_of(url).size() + 3), url.size());
  std::vector<std::string_view> names = {url.substr(0, root)};
  for (const std::string_view name : split(url.substr(std::min(root + 1, url.size())), "/")) {
    if (name == "..") {
      if (names.size() > 1) names.pop_back();
    } else if (name != ".") {
      names.push_back(name);
    }
  }
  while (names.back().empty()) names.pop_back();
  return fmt::to_string(fmt::join(names, "/"));
}

}  // namespace dlfeed::io
