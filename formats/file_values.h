#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "formats/format.h"

/// Whole files as values, for the formats that list files: folders, manifests and archives.
namespace dlfeed::formats {

/// Whether the name has an image's extension, in any case.
bool is_image_name(std::string_view name);

/// Whether the file may be a picture that dlfeed cannot decode, such as HEIC, a camera's raw file, or one that has lost
/// its extension. That is so if its name is neither an image's, nor that of a known other kind of file.
bool may_be_unknown_picture(std::string_view name);

/// The extensions of images, for messages.
std::string image_extensions();

/// A field of `.npy` files, by the commonest dtype and rank among `tried` of them, so that one odd file decides
/// nothing. If their shapes differ, or `sizes_differ` says that those of others may, any axis may vary. Throws
/// SampleError if none can be read.
Field field_of_arrays(const std::string& name, std::size_t tried,
                      const std::function<Bytes(std::size_t, Scratch&)>& read, bool sizes_differ);

/// The value that a file has in `field`: an array is a `.npy` file. Throws SampleError if it is not what `field`
/// promises.
Value value_of_file(const Field& field, Bytes file, Scratch& scratch);

}  // namespace dlfeed::formats
