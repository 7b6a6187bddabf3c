#include "formats/folder/scan.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "formats/file_values.h"

namespace dlfeed::formats::folder {
namespace {

namespace fs = std::filesystem;

class Scanner {
 public:
  explicit Scanner(const Source& source) : source_(source) {}

  /// Adds `path` and all folders under it.
  void walk(const std::string& path) {
    struct stat status {};
    if (stat((source_.path / path).c_str(), &status) != 0) fail_to_list(path, system_message(errno));
    const std::pair identity(status.st_dev, status.st_ino);
    if (std::ranges::find(entered_, identity) != entered_.end()) {
      fail("{} is a link to a folder that holds it, so the scan would never end. Remove the link.", shown(path));
    }
    if (entered_.size() > source_.limits.depth) {
      fail("{} lies {} folders deep, {}", shown(path), entered_.size(), over_limit("depth", source_.limits.depth));
    }
    entered_.push_back(identity);
    for (const std::string& child : list(path)) walk(fs::path(path) / child);
    entered_.pop_back();
  }

  std::vector<Folder> folders;
  /// The name of a file in the root that is no image, or empty.
  std::string other_file;

 private:
  /// Returns the names of the folders in it.
  std::vector<std::string> list(const std::string& path) {
    Folder& folder = folders.emplace_back(Folder{.path = path});
    std::vector<std::string> children;
    std::error_code error;
    for (fs::directory_iterator entry(source_.path / path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      std::string name = entry->path().filename();
      std::error_code link_error;
      if (entry->is_directory(link_error)) {
        if (!is_clutter_folder(name)) children.push_back(std::move(name));
      } else if (link_error == std::errc::too_many_symbolic_link_levels) {
        fail("{} is a loop of links. Remove it.", shown(fs::path(path) / name));
      } else if (is_image_name(name) && !name.starts_with("._")) {  // macOS keeps a file's attributes in such a twin.
        folder.images.push_back(std::move(name));
      } else if (name == "data.mdb") {
        folder.is_dataset = true;
      } else if (path.empty() && !name.starts_with('.')) {
        other_file = std::move(name);
      }
    }
    if (error) fail_to_list(path, error.message());
    std::ranges::sort(children, python_less);
    return children;
  }

  std::string shown(const std::string& path) const { return fs::path(source_.name) / path; }

  [[noreturn]] void fail_to_list(const std::string& path, const std::string& cause) const {
    fail<IoError>("Cannot list {}: {}.", shown(path), cause);
  }

  const Source& source_;
  /// The folders that a link must not lead back to.
  std::vector<std::pair<dev_t, ino_t>> entered_;
};

}  // namespace

Listing scan(const Source& source) {
  Scanner scanner(source);
  scanner.walk("");
  Listing listing = arrange(std::move(scanner.folders), source);
  if (listing.paths.size() != 0) return listing;
  const std::string pattern =
      fs::path(source.name) / fs::path("*").concat(fs::path(scanner.other_file).extension().native());
  fail("{} holds no images. Their names must end in one of {}.{}", source.name, image_extensions(),
       scanner.other_file.empty() ? "" : fmt::format(" To open the files in it as shards, name them: '{}'.", pattern));
}

}  // namespace dlfeed::formats::folder
