#pragma once

#include <string>
#include <string_view>

/// A remote file's path is its URL, less what may be secret in that.

namespace dlfeed::io {

/// The "s3" of "s3://bucket/key", in lower case. Empty for what is no URL.
std::string scheme_of(std::string_view path);
inline bool is_url(std::string_view path) { return !scheme_of(path).empty(); }
bool is_web_url(std::string_view path);

/// The parts of "https://user:password@host:8443/a/b?query". Only a web server's URL has a user or a query: in an
/// object's key, `@`, `?` and `#` are ordinary characters.
struct Url {
  explicit Url(std::string_view text);

  /// "https://host:8443"
  std::string origin() const { return scheme + "://" + host; }
  /// The origin and the path, which may be shown and stored.
  std::string without_secrets() const { return origin() + path; }

  std::string scheme;
  /// "user:password"
  std::string user_info;
  /// With any port. For S3 it is the bucket.
  std::string host;
  /// Empty, or with a slash in front.
  std::string path;
  std::string query;
};

/// What is no web server's URL stays as it is.
std::string without_secrets(std::string_view path);

/// Resolves "." and "..", which a store would take for names, and drops a slash at the end.
std::string normal_url(std::string_view url);

}  // namespace dlfeed::io
