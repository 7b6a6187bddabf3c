#include "dataset/destination.h"

#include <algorithm>

#include "core/fail.h"
#include "dataset/format_list.h"
#include "dataset/shards.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

fs::path without_end_slash(const fs::path& path) { return path.has_filename() ? path : path.parent_path(); }

[[noreturn]] void refuse(const fs::path& path, std::string_view why) {
  fail("{} {}, so it is not replaced. Remove it yourself, or choose another name.", path.string(), why);
}

/// The names in an old dataset's folder that dlfeed did not write. They move to the new one. Throws where replacing the
/// dataset would remove anything that dlfeed did not write.
std::vector<fs::path> files_to_keep(const fs::path& path, const formats::Format& format) {
  const FileSystemPtr& files = io::local_files();
  const FileInfo info = files->stat(path);
  if (!info.exists() || io::is_link(path) || (info.type == FileType::kFile && info.size == 0)) return {};
  const std::vector<fs::path> shards = shards_in(*files, path);
  const bool is_dataset = is_our_dataset(files, path);
  if (info.type != FileType::kFolder) {
    if (!is_dataset) refuse(path, "was not written by dlfeed");
    return {};
  }
  std::vector<fs::path> others;
  files->list(path, [&](std::string_view name, FileType /*type*/) {
    if (std::ranges::count(format.file_names, name) != 0) {
      if (!is_dataset) refuse(path, "was not written by dlfeed");
    } else if (std::ranges::count(shards, path / name) != 0) {
      if (!files_to_keep(path / name, format).empty()) refuse(path / name, "holds other things than a shard");
    } else if (!io::is_atomic_output_name(name)) {
      others.emplace_back(name);
    }
    return true;
  });
  const bool can_keep_others = (is_dataset || !shards.empty()) && !format.file_names.empty();
  if (!others.empty() && !can_keep_others)
    refuse(path,
           fmt::format("is a folder that holds other things than {}, such as '{}'", format.name, others[0].string()));
  return others;
}

/// Returns the absolute path.
fs::path check_free(const fs::path& path, const formats::Format& format, bool overwrite) try {
  if (io::local_files()->stat(path).type != FileType::kMissing && !overwrite) {
    fail("{} already exists. Choose another name, or replace it with --overwrite or overwrite=True.", path.string());
  }
  files_to_keep(path, format);
  return fs::absolute(path);
} catch (const IoError& error) {
  fail_to("write", path.native(), error.code());
}

}  // namespace

Destination::Destination(const fs::path& path, const WriterOptions& options)
    : path_(without_end_slash(path)),
      format_(format_for_destination(path_)),
      overwrite_(options.overwrite),
      output_(check_free(path_, format_, overwrite_)),
      writer_(format_.create(output_.temporary_path(), options)) {}

fs::path Destination::finish(const Schema& schema, const std::optional<formats::ShardMark>& shard) try {
  writer_->finish(schema, shard);
  return output_.temporary_path();
} catch (const fs::filesystem_error& error) {
  fail_to("write", path_.native(), error.code().value());
}

std::uint64_t Destination::publish() try {
  return output_.publish(overwrite_, [&](const fs::path& old) { return files_to_keep(old, format_); });
} catch (const fs::filesystem_error& error) {
  fail_to("write", path_.native(), error.code().value());
}

}  // namespace dlfeed
