#pragma once

#include <cerrno>
#include <functional>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)

namespace dlfeed {

/// The base of everything that dlfeed throws. An exception from the user's own dataset, step or map reaches the
/// trainer nested in one of these (`std::rethrow_if_nested`), which names the sample.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option or argument that cannot work.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// An index outside a dataset.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// One sample's bytes are invalid. It is the only kind of error that `OnError` can pass over.
class SampleError : public Error {
 public:
  using Error::Error;
};

/// Throw it from a map, a step or a dataset's `read` to reject the sample. Whatever `on_error` says, the loader draws a
/// stand-in as `OnError::kResample` does, and counts the row with no warning.
class Skip : public Error {
 public:
  Skip() : Error("A sample was rejected with Skip, where no other can take its place.") {}
};

/// The operating system could not read or write.
class IoError : public Error {
 public:
  using Error::Error;
  IoError(const std::string& message, int code) : Error(message), code_(code) {}

  /// An `errno`. It is ESTALE for a file that has changed since it was opened, and EIO where the system gave none.
  int code() const { return code_; }

 private:
  int code_ = EIO;
};

/// A call of a FileSystem has failed. Unlike other IoErrors it is retried, if its code may be transient, as EIO,
/// ESTALE, ETIMEDOUT and the errors of a network are.
class StorageError : public IoError {
 public:
  /// `what` reads like "Cannot open a.lmdb". The system's message for `code` is appended to it.
  StorageError(const std::string& what, int code);
};

/// A batch took longer than `LoaderOptions::timeout`. The iteration can go on.
class TimeoutError : public Error {
 public:
  using Error::Error;
};

/// Runs on a thread that called into dlfeed, never on a worker. It may throw.
using WarningHandler = std::function<void(const std::string& message)>;

/// Replaces the handler for the whole process and returns the old one. An empty handler prints to standard error.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace dlfeed

#pragma GCC visibility pop
