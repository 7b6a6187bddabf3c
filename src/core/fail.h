#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#include "dlfeed/error.h"

namespace dlfeed {

/// Throws an E with a formatted message.
template <typename E = Error, typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw E(fmt::format(message, std::forward<Args>(args)...));
}

/// Throws an IoError with a formatted message, and with `code` as its `errno`.
template <typename... Args>
[[noreturn]] void fail_io(int code, fmt::format_string<Args...> message, Args&&... args) {
  throw IoError(fmt::format(message, std::forward<Args>(args)...), code);
}

/// Throws an IoError such as "Cannot write a.lmdb: No space left on device.", where `action` is "write".
[[noreturn]] void fail_to(std::string_view action, std::string_view path, int code);

/// A base of exceptions that ask the program to stop, as Ctrl-C does in Python. They never wait behind batches.
struct Interruption {};

/// Hands `message` to the warning handler, which may throw. Workers must not call it.
void warn(const std::string& message);

/// `warn_later` queues a warning, from any thread. `warn_of_earlier` gives the queued ones, and is called with each
/// batch and each `open`.
void warn_later(std::string message);
void warn_of_earlier();

/// The system's message for an `errno`.
std::string system_message(int code);

/// "'a', 'b', 'c'", for errors that list what there is.
template <typename Range, typename Name>
std::string quoted_list(const Range& items, Name name_of_item) {
  std::string list;
  for (const auto& item : items) list += fmt::format("{}'{}'", list.empty() ? "" : ", ", name_of_item(item));
  return list.empty() ? "none" : list;
}

}  // namespace dlfeed
