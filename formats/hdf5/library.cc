#include "formats/hdf5/library.h"

#include <pthread.h>

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

#include "core/fail.h"
#include "core/text.h"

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
  // Its exit handler would wait for a stuck thread, and prints complaints about corrupt files.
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
  return message.empty() ? "it gives no reason" : message;
}

/// These are the parts of the format that have gained versions. An unknown version of any other part is corruption.
bool names_newer_format(std::string_view message) {
  const auto has = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
  return has("version") && (has("superblock") || has("layout message") || has("datatype message") || has("VDS"));
}

/// A failed call of the system is described as "file write failed: time = ..., errno = 28, error message = ...".
std::optional<int> system_code_in(std::string_view message) {
  constexpr std::string_view kLabel = "errno = ";
  const std::size_t at = message.find(kLabel);
  if (at == std::string_view::npos) return std::nullopt;
  message.remove_prefix(at + kLabel.size());
  return parse_as<int>(message.substr(0, message.find(',')));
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

void rethrow_deferred() {
  if (deferred) std::rethrow_exception(std::exchange(deferred, nullptr));
}

void fail_in_library() {
  rethrow_deferred();
  const std::string message = library_message();
  if (const auto code = system_code_in(message)) fail_io(*code, "The HDF5 library fails: {}.", system_message(*code));
  if (names_newer_format(message)) {
    fail<NewerFormatError>(
        R"(It is in a newer format than dlfeed's HDF5 library, {}.{}.{}, can read ({}). Write it again with h5py's libver=("earliest", "v110"), or build dlfeed with a newer HDF5.)",
        H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, message);
  }
  fail<SampleError>("The HDF5 library fails: {}.", message);
}

void forgive_failure() try {
  if (deferred || names_newer_format(library_message())) fail_in_library();
} catch (const NewerFormatError&) {
  throw;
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
