#include "io/retry.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "core/environment.h"
#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::io {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::array kPassing = {EIO,          ESTALE,    ETIMEDOUT,    EAGAIN,   ENOTCONN,    ECONNABORTED, ECONNRESET,
                                 ECONNREFUSED, EHOSTDOWN, EHOSTUNREACH, ENETDOWN, ENETUNREACH, EREMOTEIO,    ESHUTDOWN};
constexpr Seconds kFirstWait{0.02};
constexpr Seconds kLongestWait{2};

thread_local int bans = 0;

Seconds patience() {
  const std::string_view text = environment_variable("DLFEED_RETRY_SECONDS").value_or("30");
  const std::optional<double> seconds = parse_as<double>(text);
  if (!seconds || !(*seconds >= 0))
    fail<ArgumentError>("DLFEED_RETRY_SECONDS must be a number of seconds, not '{}'.", text);
  return Seconds(*seconds);
}

}  // namespace

SystemError::SystemError(const std::string& what, int code)
    : IoError(fmt::format("{}: {}.", what, system_message(code)), code) {}

NoRetries::NoRetries() { ++bans; }
NoRetries::~NoRetries() { --bans; }

void BackOff::wait_after(const SystemError& fault) {
  // While a mount is being made again, its files are missing or forbidden.
  const bool may_pass = attempts_ > 0 || std::ranges::count(kPassing, fault.code()) != 0;
  if (!may_pass || bans > 0) throw IoError(fault.what(), fault.code());
  if (attempts_++ == 0) start_ = std::chrono::steady_clock::now();
  const Seconds waited = std::chrono::steady_clock::now() - start_;
  if (waited >= patience()) {
    throw RetriesExhausted(fmt::format("{} It was tried {} time(s) in {:.1f} s; DLFEED_RETRY_SECONDS allows more.",
                                       fault.what(), attempts_, waited.count()),
                           fault.code());
  }
  std::this_thread::sleep_for(std::min({std::max(waited, kFirstWait), kLongestWait, patience() - waited}));
}

}  // namespace dlfeed::io
