// The linker sends the library's calls of these functions here, so that the code under test is the product's own.

#include <sys/types.h>

#include <cstdint>

#include "tests/fuzz/target.h"

namespace {

thread_local bool are_checksums_blind = false;

}  // namespace

dlfeed::fuzz::BlindChecksums::BlindChecksums() { are_checksums_blind = true; }
dlfeed::fuzz::BlindChecksums::~BlindChecksums() { are_checksums_blind = false; }

extern "C" {

std::uint64_t __real_XXH3_64bits_withSeed(const void* bytes, std::size_t size, std::uint64_t seed);
std::uint32_t __real_libdeflate_crc32(std::uint32_t so_far, const void* bytes, std::size_t size);
void* __real_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset);

std::uint64_t __wrap_XXH3_64bits_withSeed(const void* bytes, std::size_t size, std::uint64_t seed) {
  // The sanitizer does not see into xxHash.
  dlfeed::fuzz::touch({static_cast<const std::byte*>(bytes), size});
  return are_checksums_blind ? 0 : __real_XXH3_64bits_withSeed(bytes, size, seed);
}

std::uint64_t __wrap_XXH3_64bits_withSeed_dispatch(const void* bytes, std::size_t size, std::uint64_t seed) {
  return __wrap_XXH3_64bits_withSeed(bytes, size, seed);
}

std::uint32_t __wrap_libdeflate_crc32(std::uint32_t so_far, const void* bytes, std::size_t size) {
  return are_checksums_blind ? 0 : __real_libdeflate_crc32(so_far, bytes, size);
}

// Scratch memory is mapped, and so escapes the sanitizer's bound on malloc.
void* __wrap_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) {
  if (size > dlfeed::fuzz::kMostMemory) __builtin_trap();
  return __real_mmap(address, size, protection, flags, file, offset);
}

}  // extern "C"
