#include "formats/hdf5/library.h"

#include <pthread.h>

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

#include "core/fail.h"

namespace dlfeed::formats::hdf5 {
namespace {

using namespace std::chrono_literals;

std::mutex library_mutex;  // Guards the library, and all that our callbacks from it use.
thread_local int locks_held = 0;
thread_local std::exception_ptr deferred;
thread_local bool is_held_for_fork = false;
bool was_forked_in_use = false;

// A fork waits for the library to come to rest, but not for a thread that is stuck in a read.
void before_fork() {
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (!(is_held_for_fork = library_mutex.try_lock()) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(20us);
  }
}

void after_fork() {
  if (is_held_for_fork) library_mutex.unlock();
}

void in_child() {
  was_forked_in_use = !is_held_for_fork;
  after_fork();
}

void start_library() {
  // Its exit handler would wait for a stuck thread, and prints complaints about damaged files.
  H5dont_atexit();
  pthread_atfork(before_fork, after_fork, in_child);
}

/// The innermost message is the cause, and the others only say that it made their callers fail.
std::string library_message() {
  std::string message;
  const auto take_first = [](unsigned /*level*/, const H5E_error2_t* error, void* to) -> herr_t {
    auto& first = *static_cast<std::string*>(to);
    if (first.empty() && error->desc != nullptr) first = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &message);
  // A failed write lists its buffers and times, after the cause.
  constexpr std::string_view kCause = "error message = '";
  if (const std::size_t at = message.find(kCause); at != std::string::npos) {
    return message.substr(at + kCause.size(), message.find('\'', at + kCause.size()) - at - kCause.size());
  }
  return message.empty() ? "it gives no reason" : message;
}

}  // namespace

Lock::Lock() {
  [[maybe_unused]] static const bool started = (start_library(), true);
  if (was_forked_in_use)
    fail("This process was forked while another thread was stuck in the HDF5 library, so it cannot use HDF5.");
  if (locks_held++ > 0) return;
  library_mutex.lock();
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() {
  if (--locks_held > 0) return;
  deferred = nullptr;
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
  library_mutex.unlock();
}

void defer(std::exception_ptr error) { deferred = std::move(error); }

void fail_in_library() {
  if (deferred) std::rethrow_exception(std::exchange(deferred, nullptr));
  fail<SampleError>("The HDF5 library fails: {}.", library_message());
}

void forgive_failure() try {
  if (deferred) fail_in_library();
} catch (const SampleError&) {
  // Whoever reads there will meet it again.
}

herr_t read_chunk(hid_t dataset, const hsize_t* corner, std::uint32_t& skipped, void* to,
                  [[maybe_unused]] std::size_t room) {
#if H5_VERSION_GE(2, 0, 0)
  return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &skipped, to, &room);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, corner, &skipped, to);
#endif
}

Id::~Id() {
  if (id_ < 0 || was_forked_in_use) return;
  const Lock lock;
  H5Idec_ref(id_);
}

}  // namespace dlfeed::formats::hdf5
