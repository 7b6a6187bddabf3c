#pragma once

#include "dlfeed/file_system.h"

namespace dlfeed::io {

/// The base of a file system that wraps another, and changes only some of its calls.
class ForwardingFileSystem : public FileSystem {
 public:
  explicit ForwardingFileSystem(FileSystemPtr source) : FileSystem(source->traits()), source_(std::move(source)) {}
  ForwardingFileSystem(FileSystemPtr source, StorageTraits (*change_traits)(StorageTraits))
      : FileSystem(change_traits(source->traits())), source_(std::move(source)) {}

  FilePtr open(const std::string& path) const override { return source_->open(path); }
  FileInfo stat(const std::string& path) const override { return source_->stat(path); }
  void list(const std::string& folder, const VisitEntry& visit) const override { source_->list(folder, visit); }
  Content read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                     const IoContext& io) const override {
    return source_->read_whole(path, known_version, allocate, io);
  }
  PendingReadPtr start_read_whole(const std::string& path, std::uint64_t known_version, const Allocate& allocate,
                                  const ReadCallback& on_ready) const override {
    return source_->start_read_whole(path, known_version, allocate, on_ready);
  }
  void prefetch_listings(const std::string& folder, std::span<const std::string> earlier_files) const override {
    source_->prefetch_listings(folder, earlier_files);
  }

 protected:
  const FileSystemPtr source_;
};

}  // namespace dlfeed::io
