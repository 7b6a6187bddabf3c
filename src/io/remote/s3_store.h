#pragma once

#include "io/remote/aws_credentials.h"
#include "io/remote/aws_signature.h"
#include "io/remote/object_store.h"
#include "io/url.h"

namespace dlfeed::io {

/// Objects in S3, or in a service that speaks its protocol. A folder is a prefix that ends in a slash.
class S3Store final : public ObjectStore {
 public:
  explicit S3Store(const StorageOptions& options);

  void put(const std::string& path, Bytes content) const;

  void prefetch_listings(const std::string& folder, std::span<const std::string> earlier_files) const override;
  HttpRequest request_for(const std::string& path, std::optional<Extent> range) const override;
  [[noreturn]] void fail_on_refusal(const std::string& path, const HttpResponse& response) const override;

 private:
  struct LearntRegions {
    std::mutex mutex;  // Guards the map.
    std::map<std::string, std::string> of_bucket;
  };
  /// By their names, in which order a signature needs them.
  using Query = std::map<std::string, std::string>;

  bool serves(const std::string& path) const override { return scheme_of(path) == "s3"; }
  FileInfo look_up(const std::string& path) const override;
  ListingPage fetch_page(const std::string& folder, const std::string& token) const override;
  bool learns_from(const std::string& path, const HttpResponse& refusal, detail::TimePoint sent) const override;

  std::string region_of(const std::string& bucket) const;
  /// `parts` has a `path` within the bucket, and no `host`.
  HttpRequest signed_request(const std::string& subject, SignedParts parts) const;
  ListingPage list_objects(const std::string& folder, Query query) const;
  /// All objects in the folder and below, with names above `after` and up to `last`. An empty one sets no bound.
  std::vector<ListingPage::Entry> list_between(const std::string& folder, const std::string& after,
                                               const std::string& last) const;

  std::optional<Url> endpoint_;
  /// Empty where the user has set none. Each bucket's own is then learnt from its first answer.
  std::string region_;
  std::string ca_bundle_;
  /// Empty for unsigned requests.
  std::optional<CredentialCache> credentials_;
  AwsSigner signer_;
  PerProcess<LearntRegions> learnt_regions_;
};

}  // namespace dlfeed::io
