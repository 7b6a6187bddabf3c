#pragma once

#include <cstdint>

#pragma GCC visibility push(default)

namespace dlfeed {

/// What happens at a SampleError. Other errors are always thrown.
enum class OnError : std::uint8_t {
  kRaise,
  kSkip,      ///< A loader puts the dataset's next good sample in the row. A conversion leaves the sample out.
  kResample,  ///< For a loader. The stand-in is drawn from the whole dataset, but for the samples of its batch.
};

}  // namespace dlfeed

#pragma GCC visibility pop
