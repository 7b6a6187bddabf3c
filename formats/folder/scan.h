#pragma once

#include "formats/class_listing.h"

namespace dlfeed::formats::folder {

struct ScannedFolders {
  /// The source's own folder comes first.
  std::vector<Folder> folders;
  /// The name of a file in that one that is no image, or empty.
  std::filesystem::path other_file;
};

/// Lists all that is under the source's folder, following links.
ScannedFolders scan(const Source& source);

/// Throws if there is no image.
ClassListing list_images(ScannedFolders scanned, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::folder
