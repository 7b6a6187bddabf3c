#include "formats/folder/format.h"

#include "formats/folder/image_list.h"
#include "formats/folder/scan.h"
#include "formats/folder/tables.h"

namespace dlfeed::formats::folder {
namespace {

/// A folder that has no samples of its own.
class Container final : public StoredDataset {
 public:
  Container(const Source& from, std::vector<std::string> parts, Warnings found = {}) : StoredDataset(from) {
    traits_.parts_inside = std::move(parts);
    warnings_ = std::move(found);
  }

  std::uint64_t size() const override { return 0; }
  void read(ReadContext& /*context*/) const override {}
};

StoredPtr open_folder(const Source& source) {
  if (const std::string split = folder_of_split(source); !split.empty())
    return std::make_shared<Container>(source, std::vector{split});
  ScannedFolders scanned = scan(source);
  Warnings found;
  if (std::vector<std::string> tables = tables_in(scanned.folders, source, found); !tables.empty())
    return std::make_shared<Container>(source, std::move(tables), found);

  ImageList list;
  list.metadata_file = metadata_in(scanned.folders, source, found);
  ClassListing listing = list_images(std::move(scanned), source, list.warnings);
  list.warnings.add(found);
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
    .takes_split = true,
};

}  // namespace dlfeed::formats::folder
