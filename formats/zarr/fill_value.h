#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <vector>

#include "formats/npy_header.h"

namespace dlfeed::formats::zarr {

/// What stands for each element of a chunk that was never written: one element as it would be stored, or for
/// `string_kind` the string. Throws SampleError, or an exception of the JSON library's.
std::vector<std::byte> fill_value_of(const nlohmann::json& json, const NpyHeader& element,
                                     std::optional<Kind> string_kind);

}  // namespace dlfeed::formats::zarr
