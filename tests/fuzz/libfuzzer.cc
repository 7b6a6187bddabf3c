// libFuzzer's entry. DLFEED_FUZZ_TARGET names the target.

#include <algorithm>

#include "core/environment.h"
#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dlfeed::fuzz;
  static const auto target =
      std::ranges::find(targets(), dlfeed::environment_variable("DLFEED_FUZZ_TARGET").value_or(""), &Target::name);
  expect(target != targets().end(), "DLFEED_FUZZ_TARGET names a target");
  target->run(std::as_bytes(std::span(data, size)));
  return 0;
}
