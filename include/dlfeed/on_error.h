#pragma once

#include <cstdint>

namespace dlfeed {

/// What happens at a SampleError. Other errors are always thrown.
enum class OnError : std::uint8_t { kRaise, kSkip };

}  // namespace dlfeed
