#include "core/fail.h"

#include <cstdio>
#include <mutex>
#include <system_error>

#include "core/text.h"

namespace dlfeed {
namespace {

std::mutex handler_mutex;  // Guards `handler`, and is not held while it runs.
WarningHandler handler;

}  // namespace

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

std::string system_message(int code) { return std::generic_category().message(code); }

}  // namespace dlfeed
