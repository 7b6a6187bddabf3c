#include "io/remote/http_scheduler.h"

#include <csignal>

#include "core/fail.h"
#include "core/per_process.h"
#include "core/threads.h"
#include "io/url.h"

namespace dlfeed::io {
namespace {

/// How often running requests are looked at, for stragglers and for cancelled ones.
constexpr std::chrono::milliseconds kCheckInterval{5};
constexpr std::chrono::milliseconds kLongestGathering{4};
constexpr std::size_t kMostAttemptsAtOnce = 3;
constexpr int kMostRedirects = 10;
/// A mistyped host should not take half a minute to show.
constexpr int kAttemptsOnUnknownHost = 3;

detail::TimePoint after(Seconds pause) {
  return std::chrono::steady_clock::now() + std::chrono::ceil<std::chrono::nanoseconds>(pause);
}

bool is_cancelled(HttpTransfer& transfer) {
  const std::lock_guard lock(transfer.mutex);
  return transfer.is_cancelled;
}

void count_for(HttpTransfer& transfer, const RequestCounts& more) {
  const std::lock_guard lock(transfer.mutex);
  if (!transfer.has_ended) transfer.counts += more;
}

std::string failure_of(const HttpRequest& request, std::string_view cause) {
  return fmt::format("Cannot {} {}: {}.", request.upload ? "write" : "read", request.subject, cause);
}

}  // namespace

HttpScheduler& HttpScheduler::of_process() {
  [[maybe_unused]] static const bool is_set_up = [] {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    // Its first use registers a fork handler, which must not happen inside another.
    process_wide<HttpScheduler>();
    // The thread must hold none of the TLS library's locks at a fork, nor use that library while `exit` frees it.
    pthread_atfork([] { process_wide<HttpScheduler>().working_.lock(); },
                   [] { process_wide<HttpScheduler>().working_.unlock(); }, nullptr);
    return 0 == std::atexit([] {
             HttpScheduler& scheduler = process_wide<HttpScheduler>();
             const std::lock_guard lock(scheduler.working_);
             scheduler.is_stopped_ = true;
           });
  }();
  return process_wide<HttpScheduler>();
}

void HttpScheduler::submit(TransferPtr transfer) {
  const std::lock_guard lock(submitting_);
  if (!loop_) {
    loop_.emplace(most_requests_in_flight() / 3 * 4 + 4);
    if (!DetachableThreads().start("dlfeed-http", [this] { run(); })) {
      loop_.reset();
      fail_to("start", "the thread for HTTP requests", EAGAIN);
    }
  }
  if (submitted_.empty()) loop_->wake();
  submitted_.push_back(std::move(transfer));
}

void HttpScheduler::run() {
  // OpenSSL may write to a connection that the server has closed.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  while (true) {
    wait_for_work();
    {
      const std::lock_guard lock(working_);
      if (is_stopped_) return;
      take_turn();
    }
    for (const TransferPtr& transfer : std::exchange(ended_, {})) {
      if (transfer->on_ready) std::exchange(transfer->on_ready, nullptr)();
    }
  }
}

// Waking for each answer would cost more than the answer: the workers have pushed this thread's code and data out of
// the CPU's caches by then. So where many requests are in flight, it lets some answers gather.
void HttpScheduler::wait_for_work() {
  constexpr std::size_t kManyInFlight = 24;
  if (running_.size() < kManyInFlight) {
    loop_->wait(running_.empty() && retries_.empty() ? std::nullopt : std::optional(kCheckInterval));
  } else if (!loop_->wait(std::chrono::milliseconds(0))) {
    std::this_thread::sleep_for(std::min<Seconds>(latest_duration_ / 10, kLongestGathering));
    loop_->wait(kCheckInterval);
  }
}

void HttpScheduler::take_turn() {
  loop_->advance();
  while (const std::optional<CurlLoop::Ended> ended = loop_->next_ended()) handle_end(*ended);
  std::unique_lock lock(submitting_);
  const std::vector<TransferPtr> submitted = std::exchange(submitted_, {});
  lock.unlock();
  for (const TransferPtr& transfer : submitted) enqueue(transfer, transfer->request.is_urgent);

  const detail::TimePoint now = std::chrono::steady_clock::now();
  while (!retries_.empty() && retries_.begin()->first <= now)
    enqueue(std::move(retries_.extract(retries_.begin()).mapped()), /*is_first=*/true);
  if (now >= next_check_) check_running(now);
  start_waiting();
}

void HttpScheduler::enqueue(TransferPtr transfer, bool is_first) {
  std::deque<TransferPtr>& waiting = hosts_[Url(transfer->request.url).origin()].waiting;
  waiting.insert(is_first ? waiting.begin() : waiting.end(), std::move(transfer));
}

void HttpScheduler::start_waiting() {
  for (auto& [origin, host] : hosts_) {
    for (; !host.waiting.empty() && host.in_flight < host.limit.get(); host.waiting.pop_front()) {
      const TransferPtr& transfer = host.waiting.front();
      is_cancelled(*transfer) ? end(transfer, {}) : start(transfer, host, transfer->request.url);
    }
  }
}

void HttpScheduler::start(const TransferPtr& transfer, Host& host, const std::string& url, int redirects) try {
  auto attempt = std::make_unique<HttpAttempt>(*loop_, transfer, url, redirects);
  CURL* const handle = attempt->handle();
  running_.emplace(handle, Running{std::move(attempt), &host});
  ++host.in_flight;
  ++transfer->running_attempts;
  transfer->hedge_at = after(host.hedging.delay(transfer->request.range.value_or(Extent()).size));
  count_for(*transfer, {.count = 1});
} catch (const std::bad_alloc&) {
  end(transfer, {}, std::current_exception());
}

std::unique_ptr<HttpAttempt> HttpScheduler::remove(CURL* handle) {
  auto [attempt, host] = std::move(running_.extract(handle).mapped());
  --host->in_flight;
  --attempt->transfer()->running_attempts;
  count_for(*attempt->transfer(), {.bytes = attempt->bytes_received()});
  return std::move(attempt);
}

void HttpScheduler::handle_end(const CurlLoop::Ended& ended) {
  Host& host = *running_.at(ended.handle).host;
  const std::unique_ptr<HttpAttempt> attempt = remove(ended.handle);
  const TransferPtr& transfer = attempt->transfer();
  try {
    const Outcome outcome = attempt->outcome(ended.result);
    if (outcome.kind == Outcome::Kind::kAnswered) {
      host.has_answered = true;
      host.limit.note_answer();
      latest_duration_ = std::chrono::steady_clock::now() - attempt->start();
      host.hedging.note_answer(latest_duration_, attempt->bytes_received());
      return end(transfer, attempt->take_response());
    }
    if (outcome.kind == Outcome::Kind::kRedirected) return follow_redirect(*attempt, host, outcome.text);
    if (outcome.kind == Outcome::Kind::kThrottled) {
      host.limit.note_throttled(host.in_flight + 1);
      count_for(*transfer, {.throttled = 1});
    }
    if (transfer->running_attempts == 0) retry_later(transfer, host, outcome);
  } catch (...) {
    end(transfer, {}, std::current_exception());
  }
}

void HttpScheduler::follow_redirect(const HttpAttempt& attempt, Host& host, const std::string& target) {
  const HttpRequest& request = attempt.transfer()->request;
  if (attempt.redirects() == kMostRedirects) throw IoError(failure_of(request, "its redirects do not end"), ELOOP);
  if (!is_web_url(target) || (scheme_of(attempt.url()) == "https" && scheme_of(target) != "https")) {
    throw IoError(failure_of(request, fmt::format("it redirects from {} to {}, which is not followed",
                                                  scheme_of(attempt.url()), scheme_of(target))),
                  EPROTO);
  }
  start(attempt.transfer(), host, target, attempt.redirects() + 1);
}

void HttpScheduler::retry_later(const TransferPtr& transfer, const Host& host, const Outcome& outcome) {
  if (is_cancelled(*transfer)) return end(transfer, {});
  const HttpRequest& request = transfer->request;
  const std::optional<Seconds> pause = transfer->backoff.next_pause();
  const bool is_unknown_host = outcome.kind == Outcome::Kind::kUnreachable && !host.has_answered &&
                               transfer->backoff.failures() >= kAttemptsOnUnknownHost;
  if (outcome.kind == Outcome::Kind::kFatal || is_unknown_host)
    throw IoError(failure_of(request, outcome.text), outcome.code);
  if (!pause) throw transfer->backoff.give_up(failure_of(request, outcome.text), outcome.code);
  count_for(*transfer, {.retries = 1});
  retries_.emplace(after(std::min(*pause + outcome.retry_after, request.patience)), transfer);
}

void HttpScheduler::check_running(detail::TimePoint now) {
  next_check_ = now + kCheckInterval;
  std::vector<std::pair<TransferPtr, Host*>> late;
  for (const auto& [handle, running] : running_) {
    if (running.attempt->transfer()->hedge_at <= now) late.emplace_back(running.attempt->transfer(), running.host);
  }
  for (const auto& [transfer, host] : late) {
    if (transfer->running_attempts == 0 || transfer->hedge_at > now) continue;
    // A cancelled request that is not late is left to end, which saves its connection.
    if (is_cancelled(*transfer)) {
      end(transfer, {});
    } else if (!transfer->request.upload && transfer->running_attempts < kMostAttemptsAtOnce &&
               host->hedging.take_allowance(now)) {
      count_for(*transfer, {.hedges = 1});
      start(transfer, *host, transfer->request.url);
    }
  }
}

void HttpScheduler::end(const TransferPtr& transfer, HttpResponse response, std::exception_ptr error) {
  for (auto running = running_.begin(); transfer->running_attempts != 0;) {
    const auto& [handle, other] = *running++;
    if (other.attempt->transfer() == transfer) remove(handle);
  }
  ended_.push_back(transfer);
  const std::lock_guard lock(transfer->mutex);
  transfer->response = std::move(response);
  transfer->error = std::move(error);
  transfer->has_ended = true;
  transfer->ended.notify_all();
}

}  // namespace dlfeed::io
