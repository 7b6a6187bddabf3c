#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/clock.h"
#include "dlfeed/file_system.h"
#include "dlfeed/stats.h"

/// The parts of this folder fit together so: an `ObjectStore` is a FileSystem that turns each call into HTTP requests,
/// and its two kinds, `S3Store` and `WebStore`, say how to address, list and explain. An `HttpCall` hands a request to
/// the process's one `HttpScheduler`, whose thread queues, retries and hedges it, as `HttpAttempt`s in a `CurlLoop`.

namespace dlfeed::io {

/// The status and the headers that matter here.
struct HttpHead {
  int status = 0;
  std::optional<std::uint64_t> content_length{};
  std::string content_range{};
  std::string content_type{};
  std::string etag{};
  std::string last_modified{};
  std::string date{};
  std::string bucket_region{};

  bool is_success() const { return status / 100 == 2; }
};

struct HttpRequest {
  /// Says where the body of a success goes, which must fill that exactly. Empty keeps the body as text. It is called
  /// for each attempt, on the scheduler's thread, and ends the call by throwing.
  using Accept = std::function<std::optional<std::span<std::byte>>(const HttpHead&)>;

  /// The file, for messages. The URL may hold secrets.
  std::string subject;
  std::string url;
  /// Lines such as "Name: value". They go to the URL's own origin, and not to another that it redirects to.
  std::vector<std::string> private_headers{};
  std::optional<Extent> range{};
  /// Makes it a PUT of these bytes.
  std::optional<Bytes> upload{};
  /// A file of certificates to trust, in place of the system's.
  std::string ca_bundle{};
  Accept accept{};
  std::size_t most_text_bytes = std::size_t{64} << 10;
  /// How long transient failures are retried.
  Seconds patience{};
  /// A thread waits for it, so it goes before those that are read ahead.
  bool is_urgent = false;
};

struct HttpResponse {
  HttpHead head{};
  /// The body, unless `accept` has placed it.
  std::string text{};
  /// Whether the body was longer than `most_text_bytes`.
  bool is_text_truncated = false;
};

struct HttpTransfer;

/// A request that is under way. Destroying it cancels the request.
class HttpCall {
 public:
  explicit HttpCall(HttpRequest request, ReadCallback on_ready = {});
  ~HttpCall();
  HttpCall(const HttpCall&) = delete;
  HttpCall& operator=(const HttpCall&) = delete;

  /// Waits for an answer that is neither a redirect nor a transient failure, and throws IoError if none comes. It adds
  /// the requests that this took to `counts`, unless that is null.
  HttpResponse wait(RequestCounts* counts = nullptr);

 private:
  std::shared_ptr<HttpTransfer> transfer_;
};

}  // namespace dlfeed::io
