#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/file_system.h"

/// Reading from S3 and from web servers. `open` does that by itself for `s3://`, `http://` and `https://`.

#pragma GCC visibility push(default)

namespace dlfeed {

/// The keys with which requests to S3 are signed.
struct AwsCredentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token{};
  /// They are asked for again five minutes before this.
  std::optional<std::chrono::system_clock::time_point> expires{};
};

/// What is left empty comes from AWS's standard variables and files.
struct StorageOptions {
  /// An S3 service other than AWS's, such as "http://localhost:9000".
  std::string endpoint_url{};
  std::string region{};
  std::string profile{};
  /// Sends requests to S3 unsigned, as for a public bucket.
  bool anon = false;
  /// For HTTP. They go only to the hosts of the sources, and not to any that those redirect to.
  std::map<std::string, std::string> headers{};
  /// Supplies the credentials in place of AWS's variables and files. Any thread may call it, one at a time.
  std::function<AwsCredentials()> credentials{};
};

/// The store that `open` uses for these URLs, for a dataset of your own. It remembers what it has learnt of each
/// object, so make a new one to see changes. Paths are given to it without the password or the query that a URL may
/// have.
FileSystemPtr remote_file_system(const std::vector<std::string>& urls, const StorageOptions& options = {});

}  // namespace dlfeed

#pragma GCC visibility pop
