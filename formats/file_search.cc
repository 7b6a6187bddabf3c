#include "formats/file_search.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "formats/class_listing.h"
#include "formats/paths.h"

namespace dlfeed::formats {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kCellsTried = 30;
// Among more, it would take too long to show that only one holds the files.
constexpr std::size_t kMostFoldersBeside = 64;
constexpr std::size_t kEntriesSampled = 200;

fs::path root_of(const Source& source) {
  const fs::path& root = source.manifest.root;
  if (root.empty()) return source.path.parent_path();
  for (const fs::path& folder : {io::absolute_in(*source.file_system, root), source.path.parent_path() / root}) {
    if (source.file_system->stat(folder).type == FileType::kFolder) return folder;
  }
  fail_io(ENOENT, "The root of {} is '{}', and there is no such folder.", source.name, root.string());
}

/// Empty if there are too many.
std::vector<fs::path> folders_in(const FileSystem& file_system, const fs::path& parent) {
  std::vector<fs::path> folders;
  io::list_if_possible(file_system, parent, [&](std::string_view name, FileType type) {
    if (type == FileType::kFolder && !is_clutter_folder(name)) folders.push_back(parent / name);
    return folders.size() <= kMostFoldersBeside;
  });
  if (folders.size() > kMostFoldersBeside) return {};
  std::ranges::sort(folders);
  return folders;
}

/// Adds the extensions of images and `.npy` files among the first entries of the folder. It goes on into the folders
/// in it while `entries_left` lasts.
void sample_extensions(const FileSystem& file_system, const fs::path& folder, std::size_t& entries_left,
                       std::set<std::string>& extensions) {
  std::vector<fs::path> inner;
  std::size_t entries = 0;
  io::list_if_possible(file_system, folder, [&](std::string_view name, FileType type) {
    if (looks_like_path(name)) extensions.insert(fs::path(name).extension());
    if (type == FileType::kFolder) inner.push_back(folder / name);
    return ++entries < kEntriesSampled;
  });
  entries_left -= std::min(entries_left, entries - inner.size() + 1);
  for (std::size_t i = 0; i < inner.size() && entries_left != 0; ++i)
    sample_extensions(file_system, inner[i], entries_left, extensions);
}

}  // namespace

std::string Location::name_of(std::string_view cell) const {
  cell = trim(cell);
  return std::string(cell).append(cell.empty() || cell.ends_with(suffix) ? "" : suffix);
}

bool FileSearch::holds(const Location& location, std::string_view cell) const {
  if (cell.empty()) return false;
  const FileSystem& store = *source_.file_system;
  const fs::path path = location.folder / with_slashes(location.name_of(cell));
  // A remote store remembers the page that it has listed, which probably has the next files too.
  if (store.traits().is_remote && ++times_asked_[path.parent_path()] == 2) {
    std::size_t entries = 0;
    io::list_if_possible(store, path.parent_path(),
                         [&](std::string_view /*name*/, FileType /*type*/) { return ++entries < 1000; });
  }
  return io::type_or_missing(store, path) == FileType::kFile;
}

FileSearch::FileSearch(const Source& source) : source_(source), expected_{root_of(source), source.manifest.suffix} {
  if (!expected_.suffix.empty() && expected_.suffix.find('.') == std::string::npos) expected_.suffix.insert(0, 1, '.');
}

const std::vector<Location>& FileSearch::alternatives() {
  if (alternatives_) return *alternatives_;
  std::vector<fs::path> folders =
      source_.manifest.root.empty() ? folders_in(*source_.file_system, expected_.folder) : std::vector<fs::path>();
  folders.insert(folders.begin(), expected_.folder);
  std::vector<Location>& locations = alternatives_.emplace();
  for (const fs::path& folder : folders) {
    source_.note_entry();
    if (folder != expected_.folder) locations.push_back({folder, expected_.suffix});
    if (!expected_.suffix.empty()) continue;
    std::set<std::string> extensions;
    std::size_t entries_left = kEntriesSampled;
    sample_extensions(*source_.file_system, folder, entries_left, extensions);
    for (const std::string& extension : extensions) locations.push_back({folder, extension});
  }
  return locations;
}

bool FileSearch::finds_elsewhere(std::string_view cell) {
  return std::ranges::any_of(alternatives(), [&](const Location& location) { return holds(location, cell); });
}

Location FileSearch::location_of(const StringList& column) {
  std::vector<std::string_view> cells;
  for (std::size_t row = 0; row < std::min(column.size(), kCellsTried); ++row) cells.push_back(column[row]);
  const auto is_in = [this](const Location& location) {
    return [this, &location](std::string_view cell) { return holds(location, cell); };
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
             holds(location, cell);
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

}  // namespace dlfeed::formats
