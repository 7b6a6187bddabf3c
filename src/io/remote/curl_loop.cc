#include "io/remote/curl_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <span>

#include "core/fail.h"

namespace dlfeed::io {

CurlLoop::CurlLoop(std::size_t most_connections)
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), wake_event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  epoll_event event = {.events = EPOLLIN, .data = {.fd = wake_event_.get()}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_event_.get(), &event) != 0) fail_to("start", "HTTP requests", errno);
  multi_.reset(curl_multi_init());
  if (!multi_) throw std::bad_alloc();
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, watch_socket);
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, static_cast<long>(most_connections));
  curl_multi_setopt(multi_.get(), CURLMOPT_MAX_TOTAL_CONNECTIONS, static_cast<long>(most_connections));
}

int CurlLoop::watch_socket(CURL* /*handle*/, curl_socket_t socket, int what, void* loop, void* is_watched) {
  const CurlLoop& self = *static_cast<CurlLoop*>(loop);
  epoll_event event = {
      .events = ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U),
      .data = {.fd = socket}};
  const int change = what == CURL_POLL_REMOVE ? EPOLL_CTL_DEL : is_watched != nullptr ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
  epoll_ctl(self.epoll_.get(), change, socket, &event);
  if (change == EPOLL_CTL_ADD) curl_multi_assign(self.multi_.get(), socket, loop);
  return 0;
}

CurlHandle CurlLoop::take_handle() {
  if (spare_handles_.empty()) spare_handles_.emplace_back(curl_easy_init());
  CurlHandle handle = std::move(spare_handles_.back());
  spare_handles_.pop_back();
  if (!handle) throw std::bad_alloc();
  return handle;
}

void CurlLoop::start(CURL* handle) {
  if (curl_multi_add_handle(multi_.get(), handle) != CURLM_OK) throw std::bad_alloc();
}

void CurlLoop::give_back(CurlHandle handle) {
  curl_multi_remove_handle(multi_.get(), handle.get());
  curl_easy_reset(handle.get());
  spare_handles_.push_back(std::move(handle));
}

bool CurlLoop::wait(std::optional<std::chrono::milliseconds> longest) {
  long milliseconds = -1;
  curl_multi_timeout(multi_.get(), &milliseconds);
  const bool is_due = milliseconds == 0;
  if (longest && (milliseconds < 0 || longest->count() < milliseconds)) milliseconds = longest->count();
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(milliseconds));
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
    if (eventfd_t wakes = 0; event.data.fd == wake_event_.get()) {
      eventfd_read(wake_event_.get(), &wakes);
    } else {
      const bool is_readable = (event.events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0;
      ready_.emplace_back(curl_socket_t{event.data.fd}, (is_readable ? CURL_CSELECT_IN : 0) |
                                                            ((event.events & EPOLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
    }
  }
  return is_due || count > 0;
}

void CurlLoop::advance() {
  int count = 0;
  if (ready_.empty()) ready_.emplace_back(CURL_SOCKET_TIMEOUT, 0);
  for (const auto& [socket, flags] : ready_) curl_multi_socket_action(multi_.get(), socket, flags, &count);
  ready_.clear();
}

std::optional<CurlLoop::Ended> CurlLoop::next_ended() {
  int left = 0;
  const CURLMsg* const message = curl_multi_info_read(multi_.get(), &left);
  return message != nullptr ? std::optional(Ended{message->easy_handle, message->data.result}) : std::nullopt;
}

void CurlLoop::wake() const { eventfd_write(wake_event_.get(), 1); }

}  // namespace dlfeed::io
