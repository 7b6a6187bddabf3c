#include "dataset/sources.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "core/fail.h"
#include "core/text.h"
#include "dataset/index_files.h"

namespace dlfeed {
namespace {

namespace fs = std::filesystem;

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

/// Calls `visit` with each text that the inside of a pair of braces stands for. False if it is no range and no list.
template <typename Visit>
bool for_each_alternative(std::string_view inside, Visit visit) {
  if (inside.find(',') != std::string_view::npos) {
    std::ranges::for_each(split(inside, ","), visit);
    return true;
  }
  const std::size_t dots = inside.find("..");
  if (dots == std::string_view::npos) return false;
  const std::string_view from = inside.substr(0, dots);
  const std::string_view to = inside.substr(dots + 2);
  const auto first = parse_as<std::uint32_t>(from);
  const auto last = parse_as<std::uint32_t>(to);
  if (!first || !last) return false;
  const auto is_padded = [](std::string_view number) { return number.size() > 1 && number[0] == '0'; };
  const std::size_t width = is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 1;
  for (std::uint64_t number = std::min(*first, *last); number <= std::max(*first, *last); ++number)
    visit(fmt::format("{:0{}}", number, width));
  return true;
}

/// glob(3) would do, but it passes over most of what it cannot read without saying so.
class Expansion {
 public:
  explicit Expansion(const FileSystem& file_system) : file_system_(file_system) {}

  void add(const std::string& pattern) {
    // Opening it will show whether it exists, and does that for many at once.
    const bool is_url = io::is_url(pattern);
    if (is_url && file_system_.traits().is_remote && pattern.find_first_of("*?[{") == std::string::npos)
      return paths_.push_back(pattern);
    // A path that exists is never a pattern, so a name may hold brackets.
    int code = ENOENT;
    try {
      if (file_system_.stat(pattern).exists()) return paths_.push_back(pattern);
    } catch (const IoError& error) {
      code = error.code();
      if (is_url && code != EACCES && code != EPROTO) throw;
    }
    if (add_alternatives(pattern)) return;
    if (!has_wildcard(pattern)) fail_io(code, "Cannot open '{}': {}.", pattern, system_message(code));

    const std::size_t paths_before = paths_.size();
    const std::size_t unreadable_before = unreadable_.size();
    // As a path, "s3://" would lose one of its slashes. And the folders above a URL's pattern may be closed to the
    // user.
    const std::size_t root_size = is_url ? pattern.rfind('/', pattern.find_first_of("*?[")) + 1 : 0;
    if (is_url && root_size == io::scheme_of(pattern).size() + 3 && file_system_.traits().is_remote)
      fail<ArgumentError>("'{}' has a wildcard in the name of its bucket or host.", pattern);
    const fs::path names = pattern.substr(root_size);
    match(pattern.substr(0, root_size), std::vector<fs::path>(names.begin(), names.end()));
    if (paths_.size() != paths_before) return;
    if (unreadable_.size() == unreadable_before) fail_io(ENOENT, "Nothing matches '{}'.", pattern);
    const auto& [folder, cause] = unreadable_.back();
    fail_io(cause, "Nothing matches '{}', and {} cannot be read: {}.", pattern, folder.string(), system_message(cause));
  }

  Sources finish() && {
    std::error_code ignored;
    const fs::path here = file_system_.traits().is_local ? fs::current_path(ignored) : fs::path();
    std::ranges::sort(paths_, natural_less, [&](const fs::path& path) {
      return io::is_url(path.native()) ? path.native() : (here / path).native();
    });
    if (unreadable_.empty()) return {std::move(paths_)};
    const auto [folder, code] = std::ranges::min(unreadable_);
    return {std::move(paths_),
            fmt::format("{} folder(s) that may hold shards cannot be read, such as {}: {}. What they hold is left out.",
                        unreadable_.size(), folder.string(), system_message(code))};
  }

 private:
  /// Expands the first pair of braces that is a range or a list. False if there is none.
  bool add_alternatives(const std::string& pattern) {
    for (std::size_t close = pattern.find('}'); close != std::string::npos; close = pattern.find('}', close + 1)) {
      const std::size_t open = pattern.rfind('{', close);
      const auto add_one = [&](std::string_view text) {
        add(std::string(pattern).replace(open, close + 1 - open, text));
      };
      if (open != std::string::npos &&
          for_each_alternative(std::string_view(pattern).substr(open + 1, close - open - 1), add_one))
        return true;
    }
    return false;
  }

  /// `path` has matched the pattern but for the `rest` of its names.
  void match(const fs::path& path, std::span<const fs::path> rest) {
    if (rest.empty()) return paths_.push_back(path);
    const fs::path folder = path.empty() ? "." : path;
    std::vector<fs::path> matches;
    try {
      if (has_wildcard(rest[0].native())) {
        file_system_.list(folder, [&](std::string_view name, FileType type) {
          if (type == FileType::kFile && rest.size() > 1) return true;
          if (fnmatch(rest[0].c_str(), std::string(name).c_str(), FNM_PERIOD) == 0 && !name.ends_with(kIndexExtension))
            matches.push_back(path / name);
          return true;
        });
      } else if (file_system_.stat(path / rest[0]).type != FileType::kMissing) {
        matches.push_back(path / rest[0]);
      } else {
        note_failure(folder, ENOENT);
      }
    } catch (const IoError& error) {
      if (io::is_url(folder.native()) && error.code() != ENOENT && error.code() != ENOTDIR) throw;
      note_failure(folder, error.code());
    }
    for (const fs::path& each : matches) match(each, rest.subspan(1));
  }

  void note_failure(const fs::path& folder, int code) {
    // Each disk has a lost+found that only its administrator can read.
    if (folder.filename() == "lost+found") return;
    if (code == EACCES || code == ELOOP || io::type_or_missing(file_system_, folder) == FileType::kBrokenLink) {
      unreadable_.emplace_back(folder, code);
    } else if (code != ENOENT && code != ENOTDIR && code != ENAMETOOLONG) {
      fail_to("list", folder.native(), code);
    }
  }

  const FileSystem& file_system_;
  std::vector<fs::path> paths_;
  /// The folders that could not be read, each with its `errno`.
  std::vector<std::pair<fs::path, int>> unreadable_;
};

}  // namespace

Sources expand_sources(const std::vector<fs::path>& patterns, const FileSystem& file_system) {
  if (patterns.empty()) fail<ArgumentError>("The list of sources is empty.");
  Expansion expansion(file_system);
  for (const fs::path& pattern : patterns) expansion.add(pattern);
  return std::move(expansion).finish();
}

}  // namespace dlfeed
