#include "formats/zarr/chunk_store.h"

#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::formats::zarr {

std::string ChunkStore::path_of(const Shape& coordinates) const {
  Shape of_file = coordinates;
  for (std::size_t axis = 0; layout_.sharding && axis < of_file.size(); ++axis)
    of_file[axis] /= layout_.sharding->shape[axis] / layout_.chunk[axis];
  return folder_ / layout_.file_name(of_file);
}

void ChunkStore::accept_if_missing(const IoError& error) const {
  if (error.code() != ENOENT) throw;
  if (!source_.file_system->stat(root_file_).exists()) fail_io(ENOENT, "{} is no longer there.", root_file_);
}

const RandomAccessFile* ChunkStore::open_shard(std::uint64_t number, const Shape& coordinates) const {
  OpenShards& shards = shards_.get();
  std::unique_lock lock(shards.mutex);
  if (const auto found = shards.by_number.find(number); found != shards.by_number.end()) return found->second.get();
  lock.unlock();
  FilePtr file;
  try {
    file = source_.file_system->open(path_of(coordinates));
  } catch (const IoError& error) {
    accept_if_missing(error);
  }
  lock.lock();
  return shards.by_number.emplace(number, std::move(file)).first->second.get();
}

std::vector<std::byte> ChunkStore::read_index(const RandomAccessFile& shard, const Layout::Sharding& sharding,
                                              const IoContext& io) const {
  std::vector<std::byte> index(product(sharding.shape) / product(layout_.chunk) * sizeof(Extent));
  const std::uint64_t stored_bytes = index.size() + sharding.index_codecs.added_bytes().value_or(0);
  if (stored_bytes > shard.size()) fail<SampleError>("It is truncated: it is shorter than its index.");
  Scratch scratch;
  sharding.index_codecs.decode(
      shard.read({sharding.has_index_first ? 0 : shard.size() - stored_bytes, stored_bytes}, scratch, io), index,
      scratch);
  return index;
}

std::optional<ChunkStore::InShard> ChunkStore::find_in_shard(const Shape& coordinates, const Layout::Sharding& sharding,
                                                             const IoContext& io) const {
  std::uint64_t number = 0;
  std::uint64_t entry = 0;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const std::int64_t across = sharding.shape[axis] / layout_.chunk[axis];
    number = number * divide_up(layout_.shape[axis], sharding.shape[axis]) + coordinates[axis] / across;
    entry = entry * across + coordinates[axis] % across;
  }
  const RandomAccessFile* const shard = open_shard(number, coordinates);
  if (shard == nullptr) return std::nullopt;
  const auto index = indexes_.get(
      number, /*wait=*/true, [&] { return read_index(*shard, sharding, io); }, io);
  const auto extent = load<Extent>(*index, entry * sizeof(Extent));
  constexpr std::uint64_t kNeverWritten = ~std::uint64_t{0};
  if (extent.offset == kNeverWritten && extent.size == kNeverWritten) return std::nullopt;
  if (!fits(extent.offset, extent.size, shard->size()))
    fail<SampleError>("It is truncated or corrupt: a chunk lies beyond its end.");
  check_sample_bytes(extent.size, source_.limits);
  return InShard{shard, extent};
}

std::optional<Bytes> ChunkStore::read(const Shape& coordinates, Scratch& scratch, ReadContext& context) const {
  std::optional<Bytes> stored;
  if (layout_.sharding) {
    if (const std::optional<InShard> place = find_in_shard(coordinates, *layout_.sharding, context.io))
      stored = place->file->read(place->extent, scratch, context.io);
  } else {
    try {
      stored = file_of(coordinates).read(scratch, context.io);
    } catch (const IoError& error) {
      accept_if_missing(error);
    }
  }
  context.bytes_read += stored.value_or(Bytes()).size();
  return stored;
}

void ChunkStore::add_request(const Shape& coordinates, const IoContext& io, ReadRequests& requests) const {
  if (!layout_.sharding) return requests.add(file_of(coordinates));
  if (const std::optional<InShard> place = find_in_shard(coordinates, *layout_.sharding, io))
    requests.add(*place->file, place->extent);
}

}  // namespace dlfeed::formats::zarr
