// The bound for HDF5: threads that do nothing but `pread` random chunks and decompress them into the rows of a batch.
// TABLE has the file's path, its filter and the size of a sample on a line each, and then for each chunk its
// offset, its size, and whether it is stored as it is.

#include <fcntl.h>
#include <libdeflate.h>
#include <unistd.h>
#include <zstd.h>

extern "C" {
#include <lzf.h>
}

#include <algorithm>
#include <fstream>
#include <random>
#include <string>

#include "bench/shared/serve.h"
#include "core/handle.h"
#include "dlfeed/file_system.h"

namespace {

using dlfeed::Handle;

constexpr std::size_t kRows = 64;

/// Returns the size of the content.
std::size_t decompress(char filter, std::span<const char> chunk, std::span<char> row) {
  thread_local const Handle<ZSTD_DCtx, ZSTD_freeDCtx> zstd(ZSTD_createDCtx());
  thread_local const Handle<libdeflate_decompressor, libdeflate_free_decompressor> gzip(
      libdeflate_alloc_decompressor());
  if (filter == 'z') return ZSTD_decompressDCtx(zstd.get(), row.data(), row.size(), chunk.data(), chunk.size());
  if (filter == 'l') {
    return lzf_decompress(chunk.data(), static_cast<unsigned>(chunk.size()), row.data(),
                          static_cast<unsigned>(row.size()));
  }
  std::size_t size = 0;
  libdeflate_zlib_decompress(gzip.get(), chunk.data(), chunk.size(), row.data(), row.size(), &size);
  return size;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bare-chunks TABLE THREADS\n";
    return 2;
  }
  std::ifstream table(argv[1]);
  std::string path;
  std::string filter;
  std::size_t row_bytes = 0;
  std::getline(table, path) >> filter >> row_bytes;
  struct Chunk {
    dlfeed::Extent extent;
    bool is_plain = false;
  };
  std::vector<Chunk> chunks;
  for (Chunk chunk; table >> chunk.extent.offset >> chunk.extent.size >> chunk.is_plain;) chunks.push_back(chunk);
  std::ranges::shuffle(chunks, std::mt19937(std::random_device()()));

  const int file = open(path.c_str(), O_RDONLY);
  serve(std::stoi(argv[2]), [&](std::uint64_t place) {
    thread_local std::vector<char> batch(kRows * row_bytes);
    thread_local std::vector<char> stored(2 * row_bytes);
    thread_local std::size_t rows = 0;
    const auto [extent, is_plain] = chunks[place % chunks.size()];
    const std::span row(&batch[rows++ % kRows * row_bytes], row_bytes);
    const auto size = static_cast<std::size_t>(
        pread(file, is_plain ? row.data() : stored.data(), extent.size, static_cast<off_t>(extent.offset)));
    if ((is_plain ? size : decompress(filter[0], {stored.data(), size}, row)) != row_bytes) std::abort();
  });
}
