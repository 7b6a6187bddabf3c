#pragma once

#include "io/remote/object_store.h"

namespace dlfeed::io {

[[noreturn]] void fail_on_ignored_range(const std::string& path);

/// The part and the whole size that a Content-Range header states. Empty if it is malformed.
std::optional<std::pair<Extent, std::uint64_t>> parse_content_range(std::string_view header);

/// The read of an object or of a part of it. It accepts no byte of another version than the pinned one.
class ObjectRead final : public PendingRead {
 public:
  /// With a `version` of 0, the first answer pins it. `store` must outlive the read.
  ObjectRead(const ObjectStore& store, std::string path, std::optional<Extent> range, std::uint64_t version,
             FileSystem::Allocate allocate)
      : store_(store), path_(std::move(path)), range_(range), version_(version), allocate_(std::move(allocate)) {}

  /// Without this call, `finish` makes the request itself.
  void start(const ReadCallback& on_ready);
  FileSystem::Content finish(const IoContext& io) override;

 private:
  HttpRequest request();
  std::span<std::byte> accept(const HttpHead& head, std::uint64_t body_bytes);

  const ObjectStore& store_;
  std::string path_;
  std::optional<Extent> range_;
  std::uint64_t version_;
  FileSystem::Allocate allocate_;
  std::optional<std::span<std::byte>> destination_;
  /// It is last, so that it is cancelled before what it uses goes.
  std::optional<HttpCall> call_;
};

}  // namespace dlfeed::io
