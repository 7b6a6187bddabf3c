#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/remote.h"

namespace dlfeed::io {

/// What a signature covers. `path` and `query` are escaped already, and the query's names are in order.
struct SignedParts {
  std::string_view method;
  std::string host;
  std::string path;
  std::string query{};
  /// By names in lower case.
  std::map<std::string, std::string> headers{};
  Bytes body{};
};

/// The lines of the headers that sign a request to S3 by AWS's Signature Version 4. libcurl can sign too, but before
/// version 8.9 is wrong for keys that need escaping.
std::vector<std::string> signature_headers(SignedParts parts, const AwsCredentials& credentials,
                                           const std::string& region, std::chrono::system_clock::time_point now);

}  // namespace dlfeed::io
