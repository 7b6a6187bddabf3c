#pragma once

#include <curl/curl.h>

#include <chrono>
#include <optional>
#include <vector>

#include "core/handle.h"
#include "io/descriptor.h"

namespace dlfeed::io {

using CurlHandle = Handle<CURL, curl_easy_cleanup>;

/// libcurl's transfers and their kept-alive connections, driven by epoll. `curl_multi_poll` would be shorter, but
/// visits every transfer at each event. It serves one thread, but for `wake`.
class CurlLoop {
 public:
  struct Ended {
    CURL* handle;
    CURLcode result;
  };

  explicit CurlLoop(std::size_t most_connections);

  /// A handle with no options set.
  CurlHandle take_handle();
  void start(CURL* handle);
  /// Stops the transfer if it is still running, and keeps the handle for reuse.
  void give_back(CurlHandle handle);

  /// Sleeps until a socket is ready, libcurl has something to do, `wake` is called or `longest` has passed. Returns
  /// false if it has found nothing to do.
  bool wait(std::optional<std::chrono::milliseconds> longest);
  /// Does what `wait` has found, which calls the transfers' callbacks.
  void advance();
  std::optional<Ended> next_ended();
  void wake() const;

 private:
  static int watch_socket(CURL* handle, curl_socket_t socket, int what, void* loop, void* is_watched);

  Descriptor epoll_;
  Descriptor wake_event_;
  Handle<CURLM, curl_multi_cleanup> multi_;
  std::vector<CurlHandle> spare_handles_;
  /// Each socket that is ready, with libcurl's flags for how.
  std::vector<std::pair<curl_socket_t, int>> ready_;
};

}  // namespace dlfeed::io
