#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dlfeed/file_system.h"

namespace dlfeed::io {

/// One answer to a request for a folder's names.
struct ListingPage {
  struct Entry {
    std::string name;
    /// A file's `tag` is 0 where the listing tells nothing but its name.
    FileInfo info;
  };

  std::vector<Entry> entries{};
  /// What asks for the next page. Empty on the last.
  std::string next_token{};
  /// False where the server may hide some names.
  bool leaves_nothing_out = true;
};

/// What a store has said of its objects and folders, so that nothing is asked twice, and each object stays pinned to
/// the version that was first seen. It keeps about 50 bytes an object. Paths are normal URLs. Safe from many threads.
class ObjectCatalog {
 public:
  /// Empty if the store has to be asked.
  std::optional<FileInfo> find(const std::string& path) const;
  /// Returns what is known of the path from now on, which is an earlier `info` if there was one.
  FileInfo add(const std::string& path, const FileInfo& info);
  void add(const std::string& folder, const ListingPage& page);
  /// All of the folder's entries have been added, so any other name in it is missing.
  void mark_complete(const std::string& folder);

  /// Holds a folder's first page, which was fetched before anyone listed the folder, until someone does.
  void keep_first_page(const std::string& folder, ListingPage page);
  std::optional<ListingPage> take_first_page(const std::string& folder);

 private:
  /// FileInfo, less what takes room for no gain.
  struct Object {
    std::uint64_t size;
    std::uint64_t tag;
  };

  std::optional<FileInfo> find_locked(std::uint64_t hash) const;
  void add_locked(std::uint64_t hash, const FileInfo& info);

  mutable std::mutex mutex_;  // Guards all members. The first three know a path by its hash.
  std::unordered_map<std::uint64_t, Object> objects_;
  /// Folders, missing paths, and files with no ETag.
  std::unordered_map<std::uint64_t, FileInfo> others_;
  std::unordered_set<std::uint64_t> complete_folders_;
  std::map<std::string, ListingPage> first_pages_;
};

}  // namespace dlfeed::io
