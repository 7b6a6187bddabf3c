#include "dataset/sources.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "core/fail.h"
#include "core/text.h"
#include "io/retry.h"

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
  void add(const std::string& pattern) {
    // A path that exists is never a pattern, so a name may hold brackets.
    std::error_code error;
    if (fs::exists(fs::status(pattern, error))) {
      paths_.emplace_back(pattern);
      return;
    }
    if (add_alternatives(pattern)) return;
    if (!has_wildcard(pattern)) fail_io(error.value(), "Cannot open '{}': {}.", pattern, error.message());

    const std::size_t paths_before = paths_.size();
    const std::size_t unreadable_before = unreadable_.size();
    const fs::path whole = pattern;
    match({}, std::vector<fs::path>(whole.begin(), whole.end()));
    if (paths_.size() != paths_before) return;
    if (unreadable_.size() == unreadable_before) fail_io(ENOENT, "Nothing matches '{}'.", pattern);
    const auto& [folder, code] = unreadable_.back();
    fail_io(code, "Nothing matches '{}', and {} cannot be read: {}.", pattern, folder.string(), system_message(code));
  }

  Sources finish() && {
    std::error_code ignored;
    const fs::path here = fs::current_path(ignored);
    std::ranges::sort(paths_, natural_less, [&](const fs::path& path) { return (here / path).native(); });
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
    std::error_code error;
    if (!has_wildcard(rest[0].native())) {
      if (fs::exists(fs::symlink_status(path / rest[0], error))) return match(path / rest[0], rest.subspan(1));
      return note_fault(folder, error);
    }
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const fs::path name = entry->path().filename();
      if (fnmatch(rest[0].c_str(), name.c_str(), FNM_PERIOD) == 0) match(path / name, rest.subspan(1));
    }
    note_fault(folder, error);
  }

  void note_fault(const fs::path& folder, const std::error_code& error) {
    // Each disk has a lost+found that only its administrator can read.
    if (!error || folder.filename() == "lost+found") return;
    std::error_code ignored;
    const bool is_broken_link = fs::is_symlink(folder, ignored) && !fs::exists(folder, ignored);
    if (error.value() == EACCES || is_broken_link) {
      unreadable_.emplace_back(folder, error.value());
    } else if (!io::means_absent(error.value())) {
      fail_to("list", folder.native(), error.value());
    }
  }

  std::vector<fs::path> paths_;
  /// Each with its `errno`.
  std::vector<std::pair<fs::path, int>> unreadable_;
};

}  // namespace

Sources expand_sources(const std::vector<fs::path>& patterns) {
  if (patterns.empty()) fail<ArgumentError>("The list of sources is empty.");
  Expansion expansion;
  for (const fs::path& pattern : patterns) expansion.add(pattern);
  return std::move(expansion).finish();
}

}  // namespace dlfeed
