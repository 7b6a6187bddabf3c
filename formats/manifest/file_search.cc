#include "formats/manifest/file_search.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "formats/class_listing.h"
#include "formats/manifest/paths.h"

namespace dlfeed::formats::manifest {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCellsTried = 30;
// Among more, it would take too long to show that only one holds the files.
constexpr std::size_t kMostFoldersBeside = 64;
constexpr std::size_t kEntriesSampled = 200;

fs::path root_of(const Source& source) {
  const fs::path& root = source.manifest.root;
  if (root.empty()) return source.path.parent_path();
  for (const fs::path& folder : {fs::absolute(root), source.path.parent_path() / root}) {
    if (fs::is_directory(folder)) return folder;
  }
  fail_io(ENOENT, "The root of {} is '{}', and there is no such folder.", source.name, root.string());
}

std::vector<fs::path> folders_in(const fs::path& parent) {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
    if (entry.is_directory(ignored) && !is_clutter_folder(entry.path().filename().native()))
      folders.push_back(entry.path());
    if (folders.size() > kMostFoldersBeside) return {};
  }
  std::ranges::sort(folders);
  return folders;
}

/// Those of images and `.npy` files, among the first entries under the folder.
std::set<std::string> extensions_in(const fs::path& folder) {
  std::set<std::string> extensions;
  const auto sample = [&](auto entry) {
    std::error_code error;
    for (std::size_t seen = 0; !error && entry != decltype(entry)() && seen < kEntriesSampled;
         entry.increment(error), ++seen) {
      if (looks_like_path(entry->path().native())) extensions.insert(entry->path().extension());
    }
  };
  std::error_code ignored;
  sample(fs::directory_iterator(folder, ignored));
  sample(fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied, ignored));
  return extensions;
}

}  // namespace

std::string Location::name_of(std::string_view cell) const {
  cell = trim(cell);
  return std::string(cell).append(cell.empty() || cell.ends_with(suffix) ? "" : suffix);
}

bool Location::holds(std::string_view cell) const {
  std::error_code ignored;
  return !cell.empty() && fs::is_regular_file(folder / with_slashes(name_of(cell)), ignored);
}

FileSearch::FileSearch(const Source& source) : source_(source), expected_{root_of(source), source.manifest.suffix} {
  if (!expected_.suffix.empty() && expected_.suffix.find('.') == std::string::npos) expected_.suffix.insert(0, 1, '.');
}

const std::vector<Location>& FileSearch::alternatives() {
  if (alternatives_) return *alternatives_;
  std::vector<fs::path> folders =
      source_.manifest.root.empty() ? folders_in(expected_.folder) : std::vector<fs::path>();
  folders.insert(folders.begin(), expected_.folder);
  std::vector<Location>& locations = alternatives_.emplace();
  for (const fs::path& folder : folders) {
    source_.note_entry();
    if (folder != expected_.folder) locations.push_back({folder, expected_.suffix});
    if (!expected_.suffix.empty()) continue;
    for (const std::string& extension : extensions_in(folder)) locations.push_back({folder, extension});
  }
  return locations;
}

bool FileSearch::finds_elsewhere(std::string_view cell) {
  return std::ranges::any_of(alternatives(), [&](const Location& location) { return location.holds(cell); });
}

Location FileSearch::location_of(const StringList& column) {
  std::vector<std::string_view> cells;
  for (std::size_t row = 0; row < std::min(column.size(), kCellsTried); ++row) cells.push_back(column[row]);
  const auto is_in = [](const Location& location) {
    return [&location](std::string_view cell) { return location.holds(cell); };
  };
  // The suffix is for ids. A second column may have whole names.
  const bool has_extensions = std::ranges::all_of(cells, looks_like_path);
  Location without_suffix = {expected_.folder};
  if (std::ranges::any_of(cells, is_in(expected_))) return expected_;
  if (has_extensions && std::ranges::any_of(cells, is_in(without_suffix))) return without_suffix;

  std::vector<std::pair<std::ptrdiff_t, Location>> found;
  for (const Location& location : alternatives()) {
    const auto count = std::ranges::count_if(cells, [&](std::string_view cell) {
      // A cell that has the extension is found without it, and must not count twice.
      return (!expected_.suffix.empty() || location.suffix.empty() || !cell.ends_with(location.suffix)) &&
             location.holds(cell);
    });
    if (count != 0) found.emplace_back(count, location);
  }
  if (found.empty()) return expected_;
  std::ranges::stable_sort(found, std::greater<>(), [](const auto& each) { return each.first; });
  // A few files that are missing from the right folder must not make another one win.
  if (found.size() > 1 && 2 * found[1].first >= found[0].first) {
    const auto pattern = [&](std::size_t place) {
      return (found[place].second.folder / ("*" + found[place].second.suffix))
          .lexically_relative(source_.path.parent_path())
          .string();
    };
    fail<SampleError>("Its files could be '{}' or '{}'. Say which with `root` and `suffix`.", pattern(0), pattern(1));
  }
  return found[0].second;
}

}  // namespace dlfeed::formats::manifest
