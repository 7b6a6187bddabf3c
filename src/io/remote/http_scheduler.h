#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "io/remote/concurrency_limit.h"
#include "io/remote/hedging_policy.h"
#include "io/remote/http_attempt.h"
#include "io/remote/traits.h"

namespace dlfeed::io {

/// The one thread that makes all of a process's requests. It keeps each host within its limit, follows redirects,
/// retries what fails transiently, and sends stragglers again. It starts at the first request, also in a forked child.
class HttpScheduler {
 public:
  static HttpScheduler& of_process();

  /// Safe from any thread.
  void submit(TransferPtr transfer);

 private:
  struct Host {
    ConcurrencyLimit limit{most_requests_in_flight()};
    HedgingPolicy hedging;
    std::deque<TransferPtr> waiting;
    std::size_t in_flight = 0;
    bool has_answered = false;
  };
  /// A transfer counts toward the host of its own URL, wherever that redirects to.
  struct Running {
    std::unique_ptr<HttpAttempt> attempt;
    Host* host;
  };
  using Outcome = HttpAttempt::Outcome;

  void run();
  void wait_for_work();
  void take_turn();
  void enqueue(TransferPtr transfer, bool is_first);
  void start_waiting();
  void start(const TransferPtr& transfer, Host& host, const std::string& url, int redirects = 0);
  std::unique_ptr<HttpAttempt> remove(CURL* handle);
  void handle_end(const CurlLoop::Ended& ended);
  void follow_redirect(const HttpAttempt& attempt, Host& host, const std::string& target);
  void retry_later(const TransferPtr& transfer, const Host& host, const Outcome& outcome);
  void check_running(detail::TimePoint now);
  void end(const TransferPtr& transfer, HttpResponse response, std::exception_ptr error = nullptr);

  std::mutex submitting_;  // Guards the next two. The first `submit` makes the loop.
  std::vector<TransferPtr> submitted_;
  std::optional<CurlLoop> loop_;

  /// Held while the thread is inside libcurl, so that `fork` and `exit` can wait for it to leave. It guards the rest.
  std::mutex working_;
  bool is_stopped_ = false;
  std::map<std::string, Host> hosts_;
  std::unordered_map<CURL*, Running> running_;
  std::multimap<detail::TimePoint, TransferPtr> retries_;
  detail::TimePoint next_check_;
  Seconds latest_duration_{};
  /// Transfers whose `on_ready` is due. They are called and freed with no lock held.
  std::vector<TransferPtr> ended_;
};

}  // namespace dlfeed::io
