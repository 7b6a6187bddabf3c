#include "formats/hdf5/chunk_index.h"

#include <algorithm>

#include "core/fail.h"

namespace dlfeed::formats::hdf5 {
namespace {

bool library_must_read(hid_t dataset, const Description& array) {
  const Id creation(H5Dget_create_plist(dataset));
  if (array.layout == H5D_CONTIGUOUS) return checked(H5Pget_external_count(creation)) > 0;
  if (array.layout != H5D_CHUNKED || !std::ranges::all_of(array.filters, chunks::is_supported)) return true;
  unsigned options = 0;
  checked(H5Pget_chunk_opts(creation, &options));
  return options != 0;
}

chunks::Grid grid_of(const Description& array, std::size_t element_bytes) {
  const Lengths shape = array.shape.empty() ? Lengths{1} : array.shape;
  const Lengths& chunk = array.chunk.empty() ? shape : array.chunk;
  return {{shape.begin(), shape.end()}, {chunk.begin(), chunk.end()}, element_bytes};
}

}  // namespace

std::unique_ptr<chunks::ChunkedArray> index_chunks(Container& container, hid_t dataset, const Description& array,
                                                   std::size_t element_bytes) {
  const std::uint64_t bytes = product(array.shape, element_bytes);
  if (bytes == 0 || bytes >> 62 != 0 || library_must_read(dataset, array)) return nullptr;
  const FilePtr file = file_of(dataset);
  const chunks::Grid grid = grid_of(array, element_bytes);
  std::vector<chunks::ChunkPlace> places;
  if (array.layout == H5D_CONTIGUOUS) {
    // Behind a user block, storage that was never allocated has a wrong address, and not an undefined one.
    const hsize_t stored_bytes = H5Dget_storage_size(dataset);
    if (stored_bytes == 0) return nullptr;
    if (stored_bytes < bytes)
      fail<SampleError>("It is corrupt: its shape needs {} bytes, and it has {}.", bytes, stored_bytes);
    places.push_back({.offset = H5Dget_offset(dataset)});
    return std::make_unique<chunks::ChunkedArray>(file, grid, array.filters, std::move(places));
  }

  // Nearly all chunks of a grid that outnumbers the file's bytes are unwritten, and a table of them could fill the
  // memory.
  const std::uint64_t count = grid.chunks();
  if (count > file->size() / 4 || !container.may_locate(*file, count)) return nullptr;
  places.reserve(count);
  for (Lengths corner(array.shape.size()); places.size() < count;) {
    places.push_back(locate_chunk(dataset, corner.data()));
    for (std::size_t axis = corner.size(); axis-- > 0 && (corner[axis] += array.chunk[axis]) >= array.shape[axis];) {
      corner[axis] = 0;
    }
  }
  return std::make_unique<chunks::ChunkedArray>(file, grid, array.filters, std::move(places));
}

}  // namespace dlfeed::formats::hdf5
