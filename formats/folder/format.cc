#include "formats/folder/format.h"

#include "formats/folder/image_list.h"
#include "formats/folder/scan.h"

namespace dlfeed::formats::folder {
namespace {

StoredPtr open_folder(const Source& source) {
  ImageList list;
  ClassListing listing = scan(source, list.warnings);
  if (!listing.classes.empty()) {
    std::vector<std::int64_t>& labels = list.labels.emplace();
    labels.reserve(listing.paths.size());
    for (std::int64_t label = 0; const std::size_t end : listing.class_ends) labels.resize(end, label++);
  }
  list.names = std::move(listing.paths);
  list.classes = std::move(listing.classes);
  return open_image_list(source, std::move(list));
}

}  // namespace

const Format kFormat = {
    .name = "a folder of images",
    .recognises = [](const Source& source) { return !source.file; },
    .open = open_folder,
};

}  // namespace dlfeed::formats::folder
