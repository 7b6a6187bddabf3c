// libFuzzer's entry. DLFEED_FUZZ_TARGET names the target.

#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "core/environment.h"
#include "tests/fuzz/target.h"

namespace {

/// libFuzzer's own timeout is on the wall clock, and so finds hangs on any busy machine.
void abort_after_cpu_seconds(int seconds) {
  [[maybe_unused]] static const auto before = std::signal(SIGPROF, [](int /*signal*/) { std::abort(); });
  const itimerval timer = {.it_interval = {}, .it_value = {.tv_sec = seconds, .tv_usec = 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dlfeed::fuzz;
  static const auto target =
      std::ranges::find(targets(), dlfeed::environment_variable("DLFEED_FUZZ_TARGET").value_or(""), &Target::name);
  expect(target != targets().end(), "DLFEED_FUZZ_TARGET names a target");
  abort_after_cpu_seconds(10);
  target->run(std::as_bytes(std::span(data, size)));
  return 0;
}
