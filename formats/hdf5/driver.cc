#include "formats/hdf5/driver.h"

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "formats/hdf5/index_prefetch.h"

namespace dlfeed::formats::hdf5 {
namespace {

constexpr haddr_t kLargestFile = haddr_t{1} << 62;

// The library's lock guards these.
const Container::Visit* current_visit = nullptr;
std::optional<Extent>* noted_read = nullptr;

struct OpenFile : H5FD_t {
  explicit OpenFile(FilePtr opened) : H5FD_t{}, file(std::move(opened)) {}

  FilePtr file;
  haddr_t stated_size = 0;
};

OpenFile& ours(H5FD_t* file) { return *static_cast<OpenFile*>(file); }
const OpenFile& ours(const H5FD_t* file) { return *static_cast<const OpenFile*>(file); }

H5FD_t* open_file(const char* name, unsigned /*flags*/, hid_t /*access*/, haddr_t /*largest*/) try {
  // The library tries several places for the target of a link, so a missing file is not yet an error.
  if (current_visit == nullptr) return nullptr;
  return new OpenFile(current_visit->container.file_named(name));
} catch (const std::exception&) {
  return nullptr;
}

herr_t read_file(H5FD_t* open, H5FD_mem_t type, hid_t /*transfer*/, haddr_t offset, std::size_t size, void* to) try {
  if (noted_read != nullptr && type == H5FD_MEM_DRAW) {
    *noted_read = {offset, size};
    return 0;
  }
  const RandomAccessFile& file = *ours(open).file;
  const std::span into(static_cast<std::byte*>(to), size);
  const std::size_t present = offset < file.size() ? std::min<std::uint64_t>(size, file.size() - offset) : 0;
  // The library reads headers by a guess at their size, which may pass the end.
  if (present < size && type == H5FD_MEM_DRAW)
    fail<SampleError>("Its data lies beyond the end of {}, which is truncated.", file.path());
  file.read(offset, into.first(present), current_visit != nullptr ? current_visit->io : kPlainIo);
  std::ranges::fill(into.subspan(present), std::byte{0});
  if (type != H5FD_MEM_DRAW) prefetch_children(file, into);
  if (current_visit != nullptr) current_visit->container.note_progress();
  return 0;
} catch (const std::exception&) {
  defer(std::current_exception());
  return -1;
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 489;  // From the range for drivers that are not published.
#endif
  driver.name = "dlfeed";
  driver.maxaddr = kLargestFile;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = open_file;
  driver.close = [](H5FD_t* file) {
    delete &ours(file);
    return 0;
  };
  driver.cmp = [](const H5FD_t* a, const H5FD_t* b) {
    // Not by their paths: a file that was opened again may have been replaced.
    return ours(a).file == ours(b).file ? 0 : ours(a).file < ours(b).file ? -1 : 1;
  };
  driver.query = [](const H5FD_t* /*file*/, unsigned long* features) {
    *features = H5FD_FEAT_DATA_SIEVE;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t /*type*/) { return ours(file).stated_size; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t /*type*/, haddr_t size) {
    ours(file).stated_size = size;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* /*file*/, H5FD_mem_t /*type*/) { return kLargestFile; };
  driver.get_handle = [](H5FD_t* file, hid_t /*access*/, void** handle) {
    *handle = file;
    return 0;
  };
  driver.read = read_file;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return -1; };
  return driver;
}

const OpenFile& open_file_of(hid_t object) {
  const Id file(H5Iget_file_id(object));
  void* handle = nullptr;
  checked(H5Fget_vfd_handle(file, H5P_DEFAULT, &handle));
  return ours(static_cast<H5FD_t*>(handle));
}

}  // namespace

Container::Visit::Visit(Container& visited, const IoContext& context)
    : container(visited), io(context), outer_(std::exchange(current_visit, this)) {}

Container::Visit::~Visit() { current_visit = outer_; }

Id Container::open(const std::string& name) {
  static const H5FD_class_t description = describe_driver();
  static hid_t driver = -1;
  // The program may have closed the whole library in the meantime.
  if (H5Iget_type(driver) != H5I_VFL) driver = checked(H5FDregister(&description));
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_driver(access, driver, nullptr));
  // The driver cannot say why it fails to open a file.
  const std::uint64_t size = file_named(name)->size();
  Id file(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access));
  const haddr_t stated = open_file_of(file).stated_size;
  if (stated <= size) return file;
  if (name != file_->path()) fail<SampleError>("It is truncated: it has {} of its {} bytes.", size, stated);
  size_before_truncation_ = stated;
  return file;
}

bool Container::may_locate(const RandomAccessFile& file, std::uint64_t chunks) {
  std::uint64_t& located = chunks_located_[file.path()];
  if (!fits(located, chunks, file.size())) return false;
  located += chunks;
  return true;
}

const FilePtr& Container::file_named(const std::string& name) {
  const auto known = files_.find(name);
  return known != files_.end()
             ? known->second
             : files_.emplace(name, file_system_->open(io::absolute_in(*file_system_, name))).first->second;
}

FilePtr file_of(hid_t object) { return open_file_of(object).file; }

chunks::ChunkPlace locate_chunk(hid_t dataset, const hsize_t* corner) {
  std::optional<Extent> read;
  std::uint32_t skipped = 0;
  std::byte unused{};
  noted_read = &read;
  const herr_t status = read_chunk(dataset, corner, skipped, &unused, std::numeric_limits<std::size_t>::max());
  noted_read = nullptr;
  if (status < 0) forgive_failure();
  if (status < 0 || !read || read->size > std::numeric_limits<std::uint32_t>::max()) return {};
  return {read->offset, static_cast<std::uint32_t>(read->size), skipped};
}

}  // namespace dlfeed::formats::hdf5
