#pragma once

#include <string>
#include <string_view>

#include "formats/format.h"

/// Whole files as values, for the formats that list files: folders, manifests and archives.
namespace dlfeed::formats {

/// By its ending, in any case.
bool is_image_name(std::string_view name);

/// The endings, for messages.
std::string image_extensions();

/// A field of `.npy` files like `first`. If their sizes differ, any axis may.
Field field_of_arrays(const std::string& name, Bytes first, bool sizes_differ);

/// The value that a file has in `field`: an array is a `.npy` file. Throws SampleError if it is not what `field`
/// promises.
Value value_of_file(const Field& field, Bytes file, Scratch& scratch);

}  // namespace dlfeed::formats
