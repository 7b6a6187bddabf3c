#pragma once

#include "formats/class_listing.h"

/// Folders that hold tables, in the layouts of Hugging Face's datasets and of Spark. Paths count from the source's.
namespace dlfeed::formats::folder {

/// Whether the scan should note a file of that name in `Folder::table_files`.
bool concerns_tables(std::string_view name);

/// The folder that is named as the split that the user asks for, or empty.
std::string folder_of_split(const Source& source);

/// The files or folders to open in the source's place, in order. Empty if it is a folder of images. `folders[0]` is the
/// source itself. Throws ArgumentError where it has several splits and none is chosen, or lacks the one that is.
std::vector<std::string> tables_in(std::span<const Folder> folders, const Source& source, Warnings& warnings);

/// For a folder of images, the file beside them that has a row for each, if that is to be read. Or empty.
std::string metadata_in(std::span<const Folder> folders, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::folder
