#pragma once

#include "formats/format.h"

/// Files of tokens: raw numbers, and Megatron's pairs of `.bin` and `.idx`.
namespace dlfeed::formats::tokens {

/// It takes any source for which the user has named a dtype.
extern const Format kRawFormat;
extern const Format kMegatronFormat;

}  // namespace dlfeed::formats::tokens
