#include "formats/archive/file_names.h"

#include "core/text.h"
#include "formats/candidates.h"
#include "formats/class_listing.h"
#include "formats/file_values.h"

namespace dlfeed::formats::archive {

std::string_view from_root(std::string_view path) {
  while (path.starts_with("./") || path.starts_with('/')) path.remove_prefix(path.find('/') + 1);
  return path;
}

bool is_clutter(std::string_view path) {
  const std::string name = ascii_lower(last_name(path));
  if (name.starts_with('.') || name == "thumbs.db" || name == "desktop.ini") return true;
  const std::string stem = name.substr(0, name.find('.'));
  const bool is_about_the_rest =
      stem == "readme" || stem == "license" || (stem.starts_with("__") && stem.ends_with("__"));
  if (is_about_the_rest && !is_image_name(name)) return true;
  for (std::string_view folder = group_of(path); !folder.empty(); folder = group_of(folder)) {
    if (is_clutter_folder(last_name(folder))) return true;
  }
  return false;
}

std::string_view key_of(std::string_view path) {
  return path.substr(0, path.find('.', path.size() - last_name(path).size()));
}

std::string extension_of(std::string_view path) {
  constexpr std::string_view kGzip = ".gz";
  std::string_view extension = path.substr(key_of(path).size());
  if (extension.ends_with(kGzip) && extension != kGzip) extension.remove_suffix(kGzip.size());
  return ascii_lower(extension.substr(extension.empty() ? 0 : 1));
}

}  // namespace dlfeed::formats::archive
