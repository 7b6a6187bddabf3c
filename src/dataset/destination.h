#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "dlfeed/writer.h"
#include "formats/format.h"
#include "io/atomic_output.h"

namespace dlfeed {

/// A dataset in the making, in the format that its name asks for. Nothing at `path` changes before `publish`.
class Destination {
 public:
  /// Refuses at once what `publish` could not replace.
  Destination(const std::filesystem::path& path, const WriterOptions& options);

  formats::FormatWriter& writer() { return *writer_; }
  std::filesystem::path spare_path() const { return output_.spare(); }

  /// Finishes the dataset, and returns the hidden path at which it can be read until it is published or discarded.
  std::filesystem::path finish(const Schema& schema, const std::optional<formats::ShardMark>& shard = std::nullopt);
  /// Moves the finished dataset to `path`, and returns its size in bytes.
  std::uint64_t publish();

 private:
  std::filesystem::path path_;
  const formats::Format& format_;
  bool overwrite_;
  io::AtomicOutput output_;
  std::unique_ptr<formats::FormatWriter> writer_;
};

}  // namespace dlfeed
