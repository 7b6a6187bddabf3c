#include "formats/hdf5/library_reader.h"

#include <algorithm>
#include <array>
#include <list>

#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::formats::hdf5 {
namespace {

constexpr std::size_t kMostOpen = 16;
constexpr std::size_t kChunkCacheBytes = std::size_t{32} << 20;
constexpr std::size_t kChunkCacheSlots = 10'007;

struct OpenArray {
  const LibraryReader* reader;
  Id file;
  Id dataset;
  Id type;
};

/// The arrays that are open in the library, most recently used first. The library's lock guards the list.
std::list<OpenArray>& open_arrays() {
  static auto* const arrays = new std::list<OpenArray>;
  return *arrays;
}

/// What the library's callbacks must keep to. A program's own reads may reach our filters too.
struct Bounds {
  Limits limits;
  /// The largest size of a chunk. 0 for a virtual array, whose sources have chunks of their own.
  std::uint64_t chunk_bytes = 0;
};
thread_local Bounds bounds;

[[noreturn]] void fail_on_large_chunk() {
  if (bounds.chunk_bytes != 0) fail<SampleError>("A chunk is corrupt: it holds more than its shape allows.");
  fail<SampleError>("A chunk of its source has {}", over_limit("sample_bytes", bounds.limits.sample_bytes));
}

template <int FilterId>
std::size_t run_our_filter(unsigned flags, std::size_t /*count*/, const unsigned* /*values*/, std::size_t size,
                           std::size_t* capacity, void** buffer) try {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  // The library does not say how large the chunk is. An earlier filter may have made it a little longer.
  const std::uint64_t most =
      bounds.chunk_bytes != 0 ? bounds.chunk_bytes + bounds.chunk_bytes / 4 + 1024 : bounds.limits.sample_bytes;
  for (std::uint64_t room = 0; room < most;) {
    room = std::min(std::max(4 * room, 4 * size + 1024), most);
    Scratch scratch;
    const std::span<std::byte> chunk = scratch.allocate(room);
    const io::Unpacked unpacked =
        chunks::undo_filter({FilterId}, {static_cast<const std::byte*>(*buffer), size}, chunk);
    if (!unpacked) continue;
    void* const resized = H5resize_memory(*buffer, std::max<std::size_t>(*unpacked, 1));
    if (resized == nullptr) return 0;
    *buffer = resized;
    copy_bytes(chunk.first(*unpacked), resized);
    return *capacity = *unpacked;
  }
  fail_on_large_chunk();
} catch (const std::exception&) {
  defer(std::current_exception());
  return 0;
}

/// The library needs these for the sources of a virtual array, and beside a filter of its own.
template <int FilterId>
void lend_filter(const char* name) {
  if (H5Zfilter_avail(FilterId) > 0) return;
  // Without a claim to encode, the library would refuse to make an array with this filter, even for our own writer.
  const H5Z_class2_t filter = {H5Z_CLASS_T_VERS, FilterId, 1, 1, name, nullptr, nullptr, run_our_filter<FilterId>};
  checked(H5Zregister(&filter));
}

void lend_filters() {
  lend_filter<chunks::kLzfFilter>("lzf");
  lend_filter<chunks::kBloscFilter>("blosc");
  lend_filter<chunks::kLz4Filter>("lz4");
  lend_filter<chunks::kZstdFilter>("zstd");
}

/// For an array whose values lie in raw files, which the library opens by itself: whether those are beside the HDF5
/// file. The library looks in the working folder by default.
bool has_storage_beside(const FileSystem& file_system, hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_external_count(creation) <= 0) return false;
  if (!file_system.traits().is_local)
    fail<SampleError>("Its values lie in external raw files, which the HDF5 library can read only from a local path.");
  std::array<char, 4096> name{};
  checked(H5Pget_external(creation, 0, name.size() - 1, name.data(), nullptr, nullptr));
  const std::filesystem::path beside = std::filesystem::path(file_of(dataset)->path()).replace_filename(name.data());
  return io::type_or_missing(file_system, beside) == FileType::kFile;
}

/// No writer makes a chunk longer than its axis can ever be. The library would read past the end of such a chunk.
void check_chunk_fits(hid_t dataset, const Description& array) {
  Lengths largest(array.shape.size());
  checked(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset)), nullptr, largest.data()));
  if (!array.filters.empty() && !std::ranges::equal(array.chunk, largest, std::less_equal<>())) {
    fail<SampleError>("The shape of its chunks is corrupt.");
  }
}

OpenArray open_array(const LibraryReader* reader, Container& container, const Description& array) {
  if (array.layout == H5D_VIRTUAL || !array.filters.empty()) lend_filters();
  Id file = container.open();
  const Id access(H5Pcreate(H5P_DATASET_ACCESS));
  checked(H5Pset_chunk_cache(access, kChunkCacheSlots, kChunkCacheBytes, H5D_CHUNK_CACHE_W0_DEFAULT));
  if (array.layout == H5D_CONTIGUOUS &&
      has_storage_beside(container.file_system(), Id(H5Dopen2(file, array.path.c_str(), H5P_DEFAULT)))) {
    checked(H5Pset_efile_prefix(access, "${ORIGIN}"));
  }
  Id dataset(H5Dopen2(file, array.path.c_str(), access));
  check_chunk_fits(dataset, array);
  const Id stored(H5Dget_type(dataset));
  if (array.member.empty()) return {reader, std::move(file), std::move(dataset), memory_type(stored, array.element)};

  const auto member = static_cast<unsigned>(checked(H5Tget_member_index(stored, array.member.c_str())));
  Id type(H5Tcreate(H5T_COMPOUND, array.element.bytes));
  checked(H5Tinsert(type, array.member.c_str(), 0, memory_type(Id(H5Tget_member_type(stored, member)), array.element)));
  return {reader, std::move(file), std::move(dataset), std::move(type)};
}

Id transfer_into(Scratch& scratch) {
  const auto allocate = [](std::size_t size, void* from) -> void* {
    try {
      // A string ends with a zero.
      check_sample_bytes(std::max<std::size_t>(size, 1) - 1, bounds.limits);
      return static_cast<Scratch*>(from)->allocate(size).data();
    } catch (const std::exception&) {
      defer(std::current_exception());
      return nullptr;
    }
  };
  Id transfer(H5Pcreate(H5P_DATASET_XFER));
  checked(H5Pset_vlen_mem_manager(
      transfer, allocate, &scratch, [](void* /*memory*/, void* /*from*/) {}, nullptr));
  return transfer;
}

}  // namespace

LibraryReader::~LibraryReader() {
  if (!has_read_) return;
  try {
    const Lock lock;
    open_arrays().remove_if([this](const OpenArray& open) { return open.reader == this; });
  } catch (const Error&) {
    // The library is of no use in this forked child.
  }
}

void LibraryReader::read(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const {
  const Container::Visit visit(*container_, context.io);
  has_read_ = true;
  std::list<OpenArray>& arrays = open_arrays();
  if (const auto found = std::ranges::find(arrays, this, &OpenArray::reader); found != arrays.end()) {
    arrays.splice(arrays.begin(), arrays, found);
  } else {
    arrays.push_front(open_array(this, *container_, array_));
    if (arrays.size() > kMostOpen) arrays.pop_back();
  }
  const OpenArray& open = arrays.front();

  const Id stored_space(H5Dget_space(open.dataset));
  Lengths lengths = array_.shape;
  if (!lengths.empty()) {
    Lengths corner(lengths.size());
    corner[0] = rows.first;
    lengths[0] = rows.count;
    checked(H5Sselect_hyperslab(stored_space, H5S_SELECT_SET, corner.data(), nullptr, lengths.data(), nullptr));
  }
  const Id space(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
  // Where a file says never to fill, the library leaves unwritten elements alone, and h5py gives zeros.
  std::ranges::fill(into, std::byte{0});
  const Id transfer = transfer_into(context.scratch);
  // In the file, an element that varies is a reference of 16 bytes, where memory has a pointer of 8.
  const std::uint64_t element_bytes = 2 * H5Tget_size(Id(H5Dget_type(open.dataset)));
  bounds = {limits_, array_.chunk.empty() ? 0 : product(array_.chunk, element_bytes)};
  const herr_t status = H5Dread(open.dataset, open.type, space, stored_space, transfer, into.data());
  bounds = {};
  checked(status);
  // The library passes over a source that it cannot read, and leaves the fill value.
  if (array_.layout == H5D_VIRTUAL) rethrow_deferred();
  context.bytes_read += into.size();
}

}  // namespace dlfeed::formats::hdf5
