#include "dataset/destination.h"

#include "core/fail.h"
#include "dataset/format_list.h"
#include "dataset/shards.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

fs::path without_end_slash(const fs::path& path) { return path.has_filename() ? path : path.parent_path(); }

/// Returns the absolute path.
fs::path check_free(const fs::path& path, const formats::Format& format, bool overwrite) try {
  if (fs::exists(fs::symlink_status(path)) && !overwrite) {
    fail("{} already exists. Choose another name, or replace it with --overwrite or overwrite=True.", path.string());
  }
  if (fs::is_directory(path) && !fs::is_empty(path) && !format.recognises({.path = path}) && shards_in(path).empty()) {
    fail("{} is a folder of other things than {}, so it is not replaced. Remove it yourself.", path.string(),
         format.name);
  }
  return fs::absolute(path);
} catch (const fs::filesystem_error& error) {
  fail<IoError>("Cannot write {}: {}.", path.string(), error.code().message());
}

}  // namespace

Destination::Destination(const fs::path& path, const WriterOptions& options)
    : path_(without_end_slash(path)),
      format_(format_for_destination(path_)),
      overwrite_(options.overwrite),
      stage_(check_free(path_, format_, overwrite_)),
      writer_(format_.create(stage_.draft(), options)) {}

std::uint64_t Destination::publish(const Schema& schema, const std::optional<formats::ShardMark>& shard) try {
  writer_->finish(schema, shard);
  return stage_.publish(overwrite_);
} catch (const fs::filesystem_error& error) {
  fail<IoError>("Cannot write {}: {}.", path_.string(), error.code().message());
}

}  // namespace dlfeed
