#pragma once

#include <string>
#include <string_view>

/// What the paths in an archive say of their files.
namespace dlfeed::formats::archive {

/// Removes any `./` or `/` from the front of a path.
std::string_view from_root(std::string_view path);

/// Whether a file belongs to no sample: a hidden file, a README, or anything in a folder such as `__MACOSX`.
bool is_clutter(std::string_view path);

/// The path up to the first dot of the file's name. The files of a WebDataset's sample share it.
std::string_view key_of(std::string_view path);

/// What follows the first dot of the file's name, in lower case and without `.gz`: "jpg", or "left.png". Empty where
/// there is no dot.
std::string extension_of(std::string_view path);

}  // namespace dlfeed::formats::archive
