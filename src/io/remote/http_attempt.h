#pragma once

#include <array>

#include "io/remote/curl_loop.h"
#include "io/remote/http_transfer.h"

namespace dlfeed::io {

/// One sending of a request to one URL.
class HttpAttempt {
 public:
  struct Outcome {
    enum class Kind : std::uint8_t {
      kAnswered,
      kRedirected,
      kThrottled,
      kTransient,    ///< Such as a 500, a reset or a truncated body.
      kUnreachable,  ///< No connection was made, which is transient for a host that has answered before.
      kFatal,
    };

    Kind kind;
    /// For a redirect its URL, and for a failure its cause.
    std::string text{};
    /// A failure's `errno`.
    int code = 0;
    /// How long the server has asked to be left alone.
    Seconds retry_after{};
  };

  /// It starts at once.
  HttpAttempt(CurlLoop& loop, TransferPtr transfer, std::string url, int redirects);
  ~HttpAttempt();
  HttpAttempt(const HttpAttempt&) = delete;
  HttpAttempt& operator=(const HttpAttempt&) = delete;

  CURL* handle() const { return handle_.get(); }
  const TransferPtr& transfer() const { return transfer_; }
  const std::string& url() const { return url_; }
  /// How many redirects have led to it.
  int redirects() const { return redirects_; }
  detail::TimePoint start() const { return start_; }
  std::uint64_t bytes_received() const { return received_; }

  /// `result` is what libcurl has ended it with. It throws what the request's `accept` has thrown.
  Outcome outcome(CURLcode result) const;
  HttpResponse take_response() { return std::move(response_); }

 private:
  template <bool (HttpAttempt::*Take)(std::string_view)>
  static std::size_t pass_to(char* data, std::size_t size, std::size_t count, void* attempt);
  /// These two return false to end the attempt.
  bool take_header(std::string_view line);
  bool take_body(std::string_view piece);

  void add_header(const std::string& line);
  Outcome outcome_of_failure(CURLcode result) const;

  CurlLoop& loop_;
  TransferPtr transfer_;
  std::string url_;
  int redirects_;
  detail::TimePoint start_ = std::chrono::steady_clock::now();
  CurlHandle handle_;
  Handle<curl_slist, curl_slist_free_all> headers_;
  std::array<char, CURL_ERROR_SIZE> details_{};

  HttpResponse response_;
  std::optional<std::span<std::byte>> destination_;
  std::uint64_t received_ = 0;
  std::exception_ptr thrown_;
};

}  // namespace dlfeed::io
