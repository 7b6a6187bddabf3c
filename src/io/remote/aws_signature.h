#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/per_process.h"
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

/// Signs requests to S3 by AWS's Signature Version 4. libcurl can sign too, but before version 8.9 is wrong for keys
/// that need escaping. Safe from many threads.
class AwsSigner {
 public:
  using Digest = std::array<unsigned char, 32>;

  /// The lines of the headers to add.
  std::vector<std::string> sign(SignedParts parts, const AwsCredentials& credentials, const std::string& region,
                                std::chrono::system_clock::time_point now) const;

 private:
  /// Deriving a key takes twice as long as signing with it.
  struct LatestKey {
    std::mutex mutex;  // Guards the other members.
    std::string made_from;
    Digest key{};
  };

  Digest key_for(const std::string& secret, const std::string& day, const std::string& region) const;

  PerProcess<LatestKey> latest_;
};

}  // namespace dlfeed::io
