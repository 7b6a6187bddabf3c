#include "io/remote/object_catalog.h"

#include "core/checksum.h"

namespace dlfeed::io {
namespace {

std::uint64_t hash_of_path(std::string_view path) { return checksum(bytes_of(path)); }

}  // namespace

std::optional<FileInfo> ObjectCatalog::find_locked(std::uint64_t hash) const {
  if (const auto object = objects_.find(hash); object != objects_.end())
    return FileInfo{.type = FileType::kFile, .size = object->second.size, .tag = object->second.tag};
  const auto other = others_.find(hash);
  return other != others_.end() ? std::optional(other->second) : std::nullopt;
}

void ObjectCatalog::add_locked(std::uint64_t hash, const FileInfo& info) {
  if (info.type == FileType::kFile && info.modified == 0) {
    objects_.try_emplace(hash, Object{info.size, info.tag});
  } else {
    others_.try_emplace(hash, info);
  }
}

std::optional<FileInfo> ObjectCatalog::find(const std::string& path) const {
  const std::lock_guard lock(mutex_);
  if (const std::optional<FileInfo> known = find_locked(hash_of_path(path))) return known;
  const bool is_missing = complete_folders_.contains(hash_of_path(std::string_view(path).substr(0, path.rfind('/'))));
  return is_missing ? std::optional(FileInfo()) : std::nullopt;
}

FileInfo ObjectCatalog::add(const std::string& path, const FileInfo& info) {
  const std::lock_guard lock(mutex_);
  if (const std::optional<FileInfo> known = find_locked(hash_of_path(path))) return *known;
  add_locked(hash_of_path(path), info);
  return info;
}

void ObjectCatalog::add(const std::string& folder, const ListingPage& page) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, info] : page.entries) {
    if (info.type == FileType::kFolder || info.tag != 0) add_locked(hash_of_path((folder + '/').append(name)), info);
  }
}

void ObjectCatalog::mark_complete(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  complete_folders_.insert(hash_of_path(folder));
}

void ObjectCatalog::keep_first_page(const std::string& folder, ListingPage page) {
  const std::lock_guard lock(mutex_);
  first_pages_[folder] = std::move(page);
}

std::optional<ListingPage> ObjectCatalog::take_first_page(const std::string& folder) {
  const std::lock_guard lock(mutex_);
  auto kept = first_pages_.extract(folder);
  return kept ? std::optional(std::move(kept.mapped())) : std::nullopt;
}

}  // namespace dlfeed::io
