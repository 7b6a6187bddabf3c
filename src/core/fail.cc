#include "core/fail.h"

#include <cstdio>
#include <deque>
#include <mutex>
#include <system_error>

#include "core/per_process.h"
#include "core/text.h"

namespace dlfeed {
namespace {

std::mutex handler_mutex;  // Guards `handler`, and is not held while it runs.
WarningHandler handler;

struct Mailbox {
  std::mutex mutex;  // Guards the messages.
  std::deque<std::string> messages;
};

}  // namespace

void fail_to(std::string_view action, std::string_view path, int code) {
  fail_io(code, "Cannot {} {}: {}.", action, path, system_message(code));
}

WarningHandler set_warning_handler(WarningHandler new_handler) {
  const std::lock_guard lock(handler_mutex);
  return std::exchange(handler, std::move(new_handler));
}

void warn(const std::string& message) {
  std::unique_lock lock(handler_mutex);
  const WarningHandler current = handler;
  lock.unlock();
  if (current) {
    current(message);
  } else {
    fmt::print(stderr, "dlfeed: warning: {}\n", printable(message));
  }
}

void warn_later(std::string message) {
  auto& mailbox = process_wide<Mailbox>();
  const std::lock_guard lock(mailbox.mutex);
  mailbox.messages.push_back(std::move(message));
}

void warn_of_earlier() {
  auto& mailbox = process_wide<Mailbox>();
  for (std::unique_lock lock(mailbox.mutex); !mailbox.messages.empty(); lock.lock()) {
    const std::string message = std::move(mailbox.messages.front());
    mailbox.messages.pop_front();
    lock.unlock();
    warn(message);
  }
}

std::string system_message(int code) { return std::generic_category().message(code); }

}  // namespace dlfeed
