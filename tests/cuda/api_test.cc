#include "cuda/api.h"

#include <cuda.h>

#include <type_traits>

#include "tests/support/catch.h"

namespace dlfeed::cuda {
namespace {

/// We declare the driver's result, an enum, as the int that it is.
template <typename T>
using AsOurs = std::conditional_t<std::is_same_v<T, CUresult>, Result, T>;

template <typename Returned, typename... Parameters>
auto as_ours(Returned (*)(Parameters...)) -> AsOurs<Returned> (*)(AsOurs<Parameters>...);

}  // namespace

TEST_CASE("our declarations of the driver's calls are those of the toolkit's cuda.h") {
  // cuda.h has macros that turn a name into that of its newest version, which is the symbol to look up.
#define DLFEED_QUOTE(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DLFEED_COMPARE(name, symbol, parameters)    \
  CHECK(std::string(DLFEED_QUOTE(name)) == symbol); \
  CHECK(std::is_same_v<decltype(as_ours(&::name)), Result(*) parameters>);
  // NOLINTEND(bugprone-macro-parentheses)
  DLFEED_CUDA_CALLS(DLFEED_COMPARE)

  CHECK(sizeof(Result) == sizeof(CUresult));
  CHECK(kSuccess == CUDA_SUCCESS);
  CHECK(kNotReady == CUDA_ERROR_NOT_READY);
  CHECK(kHostAllocPortable == CU_MEMHOSTALLOC_PORTABLE);
  CHECK(kEventBlockingSync == CU_EVENT_BLOCKING_SYNC);
  CHECK(kEventDisableTiming == CU_EVENT_DISABLE_TIMING);
}

}  // namespace dlfeed::cuda
