#pragma once

#include <hdf5.h>

#include <cstdint>
#include <exception>
#include <utility>

#include "dlfeed/error.h"

/// The HDF5 library, wrapped. All calls of it are made under a Lock.
namespace dlfeed::formats::hdf5 {

/// Our own lock on the library, because some builds of it have none. While it is held, the library prints no errors.
/// A thread may take it again.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// The file is valid, but in a version of the format that is newer than the library.
class NewerFormatError : public SampleError {
 public:
  using SampleError::SampleError;
};

/// Stores an exception from a callback, through which none may pass. The library call that is under way throws it when
/// it fails.
void defer(std::exception_ptr error);
/// Throws any deferred exception. Use it after a call that has succeeded, but may have ignored a failure.
void rethrow_deferred();

/// Throws what was deferred, or an IoError if a call of the system failed, or else a SampleError with the library's
/// words.
[[noreturn]] void fail_in_library();

/// Clears a failure that was expected. It still throws an IoError that was deferred, and a NewerFormatError.
void forgive_failure();

template <typename Result>
Result checked(Result result) {
  if (result < 0) fail_in_library();
  return result;
}

/// `H5Dread_chunk`, whose arguments differ among versions.
herr_t read_chunk(hid_t dataset, const hsize_t* corner, std::uint32_t& skipped, void* to, std::size_t room);

/// Owns an identifier of any kind.
class Id {
 public:
  Id() = default;
  /// Takes the result of a call, and throws if that has failed.
  explicit Id(hid_t id) : id_(checked(id)) {}
  ~Id();
  Id(Id&& other) noexcept : id_(other.release()) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }

  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_ = -1;
};

}  // namespace dlfeed::formats::hdf5
