#pragma once

#include <map>

#include "dlfeed/remote.h"
#include "io/remote/object_store.h"
#include "io/url.h"

namespace dlfeed::io {

/// Files on web servers. It lists a folder by the page of links that nginx, Apache and others can make for one.
class WebStore final : public ObjectStore {
 public:
  /// Only the hosts of `sources` are sent the headers, and a source's own password and query.
  WebStore(const std::vector<std::string>& sources, const StorageOptions& options);

  HttpRequest request_for(const std::string& path, std::optional<Extent> range) const override;
  [[noreturn]] void fail_on_refusal(const std::string& path, const HttpResponse& response) const override;

 private:
  bool serves(const std::string& path) const override { return is_web_url(path); }
  FileInfo look_up(const std::string& path) const override;
  ListingPage fetch_page(const std::string& folder, const std::string& token) const override;

  /// The source on the path's host that starts most like the path, and the length of what they share. Null if none is.
  std::pair<const Url*, std::size_t> nearest_source(const std::string& path) const;

  /// By their URLs less the secrets.
  std::map<std::string, Url> sources_;
  std::vector<std::string> headers_;
  std::string ca_bundle_;
};

}  // namespace dlfeed::io
