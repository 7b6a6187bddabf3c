#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/value.h"

#pragma GCC visibility push(default)

namespace dlfeed {

/// A value of the kind `kTextList`, with its bytes in `scratch`. Throws SampleError if an item is not UTF-8.
Value text_list(std::span<const std::string_view> items, Scratch& scratch);

/// The items of such a value's `as_text()`, or of its string in a batch. Throws SampleError if it is corrupt.
std::vector<std::string> items_of_text_list(std::string_view json);

}  // namespace dlfeed

#pragma GCC visibility pop
