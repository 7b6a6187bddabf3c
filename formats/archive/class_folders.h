#pragma once

#include "formats/archive/samples.h"

namespace dlfeed::formats::archive {

/// The images among these members, as the unpacked folder would give them.
Samples class_folders(const Archive& archive, const std::vector<std::size_t>& members, const Source& source,
                      Warnings& warnings);

/// For a WebDataset that has no label, but whose samples lie in folders, as images with captions may. It adds the
/// folders as `label` if the user asks for that field, and warns if the user has asked for none.
void label_by_folders(Samples& samples, const Source& source, Warnings& warnings);

}  // namespace dlfeed::formats::archive
