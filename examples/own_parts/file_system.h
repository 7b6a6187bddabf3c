#pragma once

#include <dlfeed/dlfeed.h>

/// Storage of your own: it serves `vault://NAME` from a local folder. A real one would call its store's client in
/// these three methods, and in the `read_at` of a RandomAccessFile of its own, as SlowFile in own_dataset.cc has.
class Vault : public dlfeed::FileSystem {
 public:
  explicit Vault(std::filesystem::path folder) : folder_(std::move(folder)) {}

  dlfeed::FilePtr open(const std::string& path) const override { return local_->open(local_path(path)); }
  dlfeed::FileInfo stat(const std::string& path) const override { return local_->stat(local_path(path)); }
  void list(const std::string& folder, const VisitEntry& visit) const override {
    local_->list(local_path(folder), visit);
  }

 private:
  std::string local_path(std::string_view path) const {
    constexpr std::string_view kScheme = "vault://";
    if (!path.starts_with(kScheme)) throw dlfeed::StorageError("Cannot reach " + std::string(path), ENOENT);
    return folder_ / path.substr(kScheme.size());
  }

  std::filesystem::path folder_;
  dlfeed::FileSystemPtr local_ = dlfeed::local_file_system();
};
