#pragma once

#include "io/remote/http_client.h"
#include "io/remote/object_catalog.h"

/// S3's XML.

namespace dlfeed::io {

/// One page of ListObjectsV2. Each name is a key less `prefix`, and a folder's has no slash at its end. Throws
/// StorageError if it is malformed.
ListingPage parse_s3_listing(const std::string& folder, std::string_view prefix, std::string xml);

/// Why S3 has refused a request. Nothing else of the answer is used, because that may quote the credentials.
struct S3Refusal {
  explicit S3Refusal(const HttpResponse& response);

  bool is_of_credentials() const;
  /// Whether the bucket lies in another region than the request was for.
  bool is_of_region(const std::string& asked) const;
  /// Throws the IoError that explains it.
  [[noreturn]] void fail_for(const std::string& path, const std::string& asked_region, bool is_signed) const;

  int status;
  /// Such as "NoSuchKey", or empty.
  std::string code;
  /// The bucket's, if the answer names it.
  std::string region;
  std::string server_time;
};

}  // namespace dlfeed::io
