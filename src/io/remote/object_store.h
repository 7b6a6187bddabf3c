#pragma once

#include "core/per_process.h"
#include "io/remote/http_client.h"
#include "io/remote/object_catalog.h"
#include "io/remote/traits.h"

namespace dlfeed::io {

/// The version of the object that a successful answer comes from. `size` is that of the whole object.
FileInfo info_in_head(const HttpHead& head, std::uint64_t size);

/// A FileSystem on HTTP. It must be owned by a `shared_ptr`. The paths that its subclasses get are normal URLs.
class ObjectStore : public FileSystem, public std::enable_shared_from_this<ObjectStore> {
 public:
  ObjectStore() : FileSystem(remote_traits()) {}

  FilePtr open(const std::string& path) const final;
  FileInfo stat(const std::string& path) const final;
  void list(const std::string& folder, const VisitEntry& visit) const final;
  Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                     const IoContext& io) const final;
  PendingReadPtr start_read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                                  const ReadCallback& on_ready) const final;

  /// Sends the request that `make` gives, and again if the store learns from a refusal how to do better.
  HttpResponse send(const std::function<HttpRequest()>& make, const IoContext& io = {}) const;

  /// A GET of the object, or of a part of it.
  virtual HttpRequest request_for(const std::string& path, std::optional<Extent> range) const = 0;
  /// Throws the IoError that says what a refusal means.
  [[noreturn]] virtual void fail_on_refusal(const std::string& path, const HttpResponse& response) const = 0;

 protected:
  ObjectCatalog& catalog() const { return catalog_.get(); }
  /// The answer to a request for an object's first byte. Unlike HEAD, that works with a URL that is signed for GET, and
  /// a refusal comes with its reason.
  HttpResponse probe(const std::string& path) const;
  /// Empty if the probe was refused. Throws if the server has ignored its range.
  static std::optional<FileInfo> info_in_probe(const std::string& path, const HttpHead& head);
  /// Adds a folder's first page to the catalog, and keeps it for `list`.
  void remember_first_page(const std::string& folder, ListingPage page) const;

 private:
  virtual bool serves(const std::string& path) const = 0;
  virtual FileInfo look_up(const std::string& path) const = 0;
  /// `token` is empty for the first page.
  virtual ListingPage fetch_page(const std::string& folder, const std::string& token) const = 0;
  /// Whether the same request may succeed now. It was made at `sent`.
  virtual bool learns_from(const std::string& /*path*/, const HttpResponse& /*refusal*/,
                           detail::TimePoint /*sent*/) const {
    return false;
  }

  /// Where `known_version` is 0, the catalog's version of the object, if it has one. Throws for a missing object.
  std::uint64_t pinned_version(const std::string& path, std::uint64_t known_version) const;

  PerProcess<ObjectCatalog> catalog_;
};

}  // namespace dlfeed::io
