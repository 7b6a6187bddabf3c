#include "formats/class_listing.h"

#include <array>
#include <map>

#include "core/fail.h"
#include "core/text.h"

namespace dlfeed::formats {
namespace {

constexpr std::array<std::string_view, 8> kSplits = {"train", "training",   "val",  "valid",
                                                     "dev",   "validation", "test", "testing"};

void add_images(Folder& folder, ClassListing& listing) {
  std::ranges::sort(folder.images, python_less);
  for (const std::string& name : folder.images)
    listing.paths.push_back(folder.path.empty() ? name : folder.path + '/' + name);
}

void warn_about_layout(const Source& source, const Folder& root, const ClassListing& listing, bool splits_hold_folders,
                       Warnings& warnings) {
  if (splits_hold_folders) {
    warnings.add("{} holds {}, and these became the classes. To get the classes inside one, open that folder.",
                 source.name, quoted_list(listing.classes, std::identity()));
  }
  if (!root.images.empty()) {
    warnings.add("{} holds {} image(s) beside its class folders, such as {}. They have no class, and are left out.",
                 source.name, root.images.size(), std::ranges::min(root.images, python_less));
  }
  std::vector<std::string> empty;
  for (std::size_t i = 0; i < listing.classes.size(); ++i) {
    if (listing.class_ends[i] == (i == 0 ? 0 : listing.class_ends[i - 1])) empty.push_back(listing.classes[i]);
  }
  if (!empty.empty()) {
    warnings.add("{} has {} class folder(s) with no images, such as '{}'. They still count as classes.", source.name,
                 empty.size(), empty[0]);
  }
}

void warn_of_unknown_files(const std::vector<Folder>& folders, const Source& source, Warnings& warnings) {
  // Beside class folders, the root may hold anything.
  const bool has_classes =
      std::ranges::any_of(folders, [](const Folder& folder) { return !folder.path.empty() && !folder.images.empty(); });
  std::size_t count = 0;
  std::filesystem::path first;
  for (const Folder& folder : folders) {
    if (folder.unknown_files == 0 || (has_classes && folder.path.empty())) continue;
    if (count == 0) first = std::filesystem::path(folder.path) / folder.first_unknown;
    count += folder.unknown_files;
  }
  if (count == 0) return;
  warnings.add(
      "{} holds {} file(s) of a kind that dlfeed does not decode, such as '{}'. They are left out. If they are "
      "pictures, convert them to JPEG or PNG.",
      source.name, count, first.string());
}

}  // namespace

bool is_clutter_folder(std::string_view name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "__pycache__" || name == "@eaDir" ||
         name == "lost+found";
}

ClassListing list_by_class(std::vector<Folder> folders, const Source& source, Warnings& warnings) {
  // ImageFolder sorts the classes, the folders' paths and then the names in each, which is not a sort of whole paths.
  std::ranges::sort(folders, python_less, &Folder::path);
  warn_of_unknown_files(folders, source, warnings);
  std::map<std::string, std::vector<Folder>, decltype(&python_less)> classes(python_less);
  Folder root;
  for (Folder& folder : folders) {
    if (folder.path.empty()) {
      root = std::move(folder);
    } else {
      classes[folder.path.substr(0, folder.path.find('/'))].push_back(std::move(folder));
    }
  }

  ClassListing listing;
  bool splits_hold_folders = false;
  for (auto& [name, of_class] : classes) {
    const bool has_images = std::ranges::any_of(of_class, [](const Folder& folder) { return !folder.images.empty(); });
    if (!has_images && std::ranges::any_of(of_class, &Folder::holds_dataset)) continue;
    splits_hold_folders |= of_class.back().path != name && std::ranges::count(kSplits, ascii_lower(name)) != 0;
    for (Folder& folder : of_class) add_images(folder, listing);
    listing.classes.push_back(name);
    listing.class_ends.push_back(listing.paths.size());
  }
  if (listing.paths.size() != 0) {
    warn_about_layout(source, root, listing, splits_hold_folders, warnings);
    return listing;
  }
  listing = {};
  add_images(root, listing);
  return listing;
}

}  // namespace dlfeed::formats
