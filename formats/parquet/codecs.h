#pragma once

#include "formats/parquet/metadata.h"

namespace dlfeed::formats::parquet {

bool can_decompress(Codec codec);
std::string name_of(Codec codec);

/// Fills all of `into`, or throws SampleError.
void decompress(Codec codec, Bytes stored, std::span<std::byte> into);

}  // namespace dlfeed::formats::parquet
