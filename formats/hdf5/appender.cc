#include "formats/hdf5/appender.h"

#include <algorithm>

#include "core/fail.h"

namespace dlfeed::formats::hdf5 {
namespace {

// Only for those who add to the file: readers do not need the level.
constexpr unsigned kGzipLevel = 6;
constexpr unsigned kZstdLevel = 3;

}  // namespace

Appender::Appender(hid_t file, DType dtype, const Shape& row, std::size_t chunk_bytes, Compression compression)
    : file_(file),
      dtype_(dtype),
      compression_(compression),
      row_bytes_(row.elements() * size_of(dtype)),
      chunk_{std::max<std::size_t>(chunk_bytes / row_bytes_, 1)} {
  chunk_.insert(chunk_.end(), row.begin(), row.end());
}

void Appender::create() {
  const Id creation(H5Pcreate(H5P_DATASET_CREATE));
  const auto rank = static_cast<int>(chunk_.size());
  checked(H5Pset_chunk(creation, rank, chunk_.data()));
  checked(H5Pset_obj_track_times(creation, false));
  if (compression_ == Compression::kGzip) checked(H5Pset_deflate(creation, kGzipLevel));
  if (compression_ == Compression::kZstd)
    checked(H5Pset_filter(creation, chunks::kZstdFilter, H5Z_FLAG_OPTIONAL, 1, &kZstdLevel));
  Lengths shape = chunk_;
  Lengths largest = chunk_;
  shape[0] = 0;
  largest[0] = H5S_UNLIMITED;
  dataset_ = Id(H5Dcreate_anon(file_, stored_type(dtype_), Id(H5Screate_simple(rank, shape.data(), largest.data())),
                               creation, H5P_DEFAULT));
}

void Appender::append(Bytes rows) {
  while (!rows.empty()) {
    const Bytes part = rows.first(std::min(rows.size(), chunk_bytes() - pending_.size()));
    pending_.insert(pending_.end(), part.begin(), part.end());
    rows = rows.subspan(part.size());
    if (pending_.size() == chunk_bytes()) write_pending();
  }
}

void Appender::append_chunk(Bytes row, std::optional<Bytes> packed) { write_chunk(row, packed, 1); }

void Appender::write_pending() {
  thread_local Scratch scratch;
  scratch.reset();
  const std::uint64_t rows = pending_.size() / row_bytes_;
  pending_.resize(chunk_bytes());
  write_chunk(pending_, io::compress(pending_, compression_, scratch), rows);
  pending_.clear();
}

void Appender::write_chunk(Bytes chunk, std::optional<Bytes> packed, std::uint64_t rows) {
  const Lock lock;
  if (!dataset_.is_open()) create();
  Lengths shape = chunk_;
  Lengths corner(chunk_.size());
  corner[0] = rows_written_;
  shape[0] = rows_written_ += rows;
  checked(H5Dset_extent(dataset_, shape.data()));
  const std::uint32_t skipped = compression_ != Compression::kNone && !packed ? 1 : 0;
  const Bytes stored = packed.value_or(chunk);
  checked(H5Dwrite_chunk(dataset_, H5P_DEFAULT, skipped, corner.data(), stored.size(), stored.data()));
}

void Appender::read_back(const std::function<void(Bytes)>& visit) {
  const std::vector<chunks::Filter> filters(
      compression_ == Compression::kNone ? 0 : 1,
      {compression_ == Compression::kGzip ? chunks::kGzipFilter : chunks::kZstdFilter});
  Scratch scratch;
  for (Lengths corner(chunk_.size()); corner[0] < rows_written_; corner[0] += chunk_[0], scratch.reset()) {
    const Lock lock;
    hsize_t size = 0;
    std::uint32_t skipped = 0;
    checked(H5Dget_chunk_storage_size(dataset_, corner.data(), &size));
    const std::span<std::byte> stored = scratch.allocate(size);
    checked(read_chunk(dataset_, corner.data(), skipped, stored.data(), stored.size()));
    const std::span<std::byte> chunk = scratch.allocate(chunk_bytes());
    chunks::undo_filters(filters, skipped, stored, chunk, scratch);
    visit(chunk);
  }
  visit(pending_);
}

void Appender::finish(const std::string& name) {
  // Every chunk is stored whole, so a small array gets a small one.
  if (rows_written_ == 0) chunk_[0] = std::max<std::size_t>(pending_.size() / row_bytes_, 1);
  if (!pending_.empty()) write_pending();
  const Lock lock;
  if (!dataset_.is_open()) create();
  const Id link(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  checked(H5Olink(dataset_, file_, name.c_str(), link, H5P_DEFAULT));
  checked(H5Dclose(dataset_.release()));
}

}  // namespace dlfeed::formats::hdf5
