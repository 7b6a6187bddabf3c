#include "formats/tokens/megatron_index.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {

// An array's metadata, and the file of its first chunk or shard.
bool zarr(Bytes input) {
  const auto parts = parts_of(input, 2);
  for (const char* const name : {"zarr/0", "zarr/0.0"}) put_file(name, parts[1]);
  return reads_whole(put_file("zarr/zarr.json", parts[0]).parent_path(), "");
}

// The index after its magic, and the tokens.
bool megatron(Bytes input) {
  const auto parts = parts_of(input, 2);
  put_file("tokens/a.bin", parts[1]);
  return reads_whole(
      put_file("tokens/a.idx", bytes_of(std::string(formats::tokens::kMegatronMagic).append(text_of(parts[0])))), "");
}

}  // namespace dlfeed::fuzz
