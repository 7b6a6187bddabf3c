#include "io/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <array>

#include "core/checksum.h"
#include "core/fail.h"

namespace dlfeed::io {
namespace {

namespace fs = std::filesystem;

std::uint64_t entry_checksum(std::string_view name, std::uint64_t stamp, Bytes content) {
  return checksum(content, checksum(bytes_of(name), stamp));
}

}  // namespace

Cache::Cache(std::shared_ptr<const CacheSpace> space, std::string_view dataset)
    : space_(std::move(space)), folder_(space_->use_folder(dataset)) {
  note_use();
}

void Cache::note_use() const {
  std::error_code ignored;
  fs::last_write_time(folder_, fs::file_time_type::clock::now(), ignored);
}

fs::path Cache::path_for(std::string_view name) const {
  const std::uint64_t hash = checksum(bytes_of(name));
  return folder_.empty() ? fs::path() : folder_ / fmt::format("{:02x}/{:016x}", hash >> 56, hash);
}

bool Cache::may_have(std::string_view name) const { return access(path_for(name).c_str(), R_OK) == 0; }

// An entry is its content, and then a checksum of that, the name and the stamp.
std::optional<Bytes> Cache::get(std::string_view name, std::uint64_t stamp, std::uint64_t most_bytes,
                                const FileSystem::Allocate& allocate) const {
  const fs::path path = path_for(name);
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size >= sizeof(std::uint64_t) && size - sizeof(std::uint64_t) <= most_bytes) {
    const std::span<std::byte> content = allocate(size - sizeof(std::uint64_t));
    std::uint64_t stored = 0;
    const std::array<iovec, 2> parts = {{{content.data(), content.size()}, {&stored, sizeof(stored)}}};
    if (preadv(file.get(), parts.data(), parts.size(), 0) == status.st_size &&
        stored == entry_checksum(name, stamp, content))
      return content;
  }
  space_->drop(path);
  return std::nullopt;
}

void Cache::put(std::string_view name, std::uint64_t stamp, Bytes content) const {
  const CacheSpace::Reservation reservation = space_->reserve(content.size() + sizeof(std::uint64_t));
  if (!reservation) return;
  const fs::path path = path_for(name);
  mkdir(path.parent_path().c_str(), 0700);
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return space_->give_up(errno);
  const std::uint64_t sum = entry_checksum(name, stamp, content);
  if (space_->write(file.get(), 0, content))
    space_->write(file.get(), content.size(), std::as_bytes(std::span(&sum, 1)));
}

}  // namespace dlfeed::io
