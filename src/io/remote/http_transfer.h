#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

#include "io/backoff.h"
#include "io/remote/http_client.h"

namespace dlfeed::io {

/// What an HttpCall shares with the scheduler.
struct HttpTransfer {
  HttpTransfer(HttpRequest asked, ReadCallback callback)
      : request(std::move(asked)), on_ready(std::move(callback)), backoff(request.patience) {}

  const HttpRequest request;

  // Only the scheduler's thread uses these.
  ReadCallback on_ready;
  Backoff backoff;
  std::size_t running_attempts = 0;
  /// When it becomes a straggler.
  detail::TimePoint hedge_at{};

  /// Guards the members below. It is also held while the caller's memory is used, so that cancelling ends that use.
  std::mutex mutex;
  std::condition_variable ended;
  bool is_cancelled = false;
  bool has_ended = false;
  HttpResponse response;
  std::exception_ptr error;
  RequestCounts counts;
};

using TransferPtr = std::shared_ptr<HttpTransfer>;

}  // namespace dlfeed::io
