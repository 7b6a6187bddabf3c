#include "formats/hdf5/index_prefetch.h"

#include <algorithm>

namespace dlfeed::formats::hdf5 {
namespace {

// All of this assumes addresses of 8 bytes, and the library's default sizes of nodes.
constexpr std::size_t kAddress = 8;
constexpr std::size_t kTreeHeader = 24;
constexpr std::size_t kChunksInNode = 64;
constexpr std::size_t kSymbolBytes = 40;
constexpr std::size_t kChecksumBytes = 4;
constexpr std::uint64_t kSmallNode = 1024;
constexpr std::uint64_t kDataBlock = 16384;

void expect_each(const RandomAccessFile& file, Bytes node, std::size_t first, std::size_t stride, std::size_t count,
                 std::uint64_t size) {
  for (std::size_t at = first; count-- > 0 && fits(at, kAddress, node.size()); at += stride)
    file.prefetch({load<std::uint64_t>(node, at), size});
}

}  // namespace

void prefetch_children(const RandomAccessFile& file, Bytes node) {
  if (node.size() < kTreeHeader) return;
  const std::string_view signature = text_of(node.first(4));
  const auto entries = load<std::uint16_t>(node, 6);
  if (signature == "TREE") {
    // Keys and children alternate. The leaves of a tree of chunks point to the data itself.
    const bool is_of_chunks = load<std::uint8_t>(node, 4) == 1;
    const bool is_leaf = load<std::uint8_t>(node, 5) == 0;
    const std::size_t key =
        is_of_chunks ? (node.size() - kTreeHeader + kAddress) / (kChunksInNode + 1) - kAddress : kAddress;
    if (!is_of_chunks || !is_leaf) expect_each(file, node, kTreeHeader + key, key + kAddress, entries, node.size());
  } else if (signature == "SNOD") {
    expect_each(file, node, 2 * kAddress, kSymbolBytes, entries, kSmallNode);
  } else if (signature == "EAIB" || signature == "EASB") {
    // The blocks of an extensible array end with the addresses of those below them.
    const std::size_t count = (node.size() - kTreeHeader + kChecksumBytes) / kAddress;
    expect_each(file, node, node.size() - kChecksumBytes - count * kAddress, kAddress, count, kDataBlock);
  }
}

}  // namespace dlfeed::formats::hdf5
