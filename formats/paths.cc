#include "formats/paths.h"

#include <algorithm>

#include "core/text.h"
#include "formats/file_values.h"

namespace dlfeed::formats {

bool is_url(std::string_view cell) {
  const std::size_t colon = cell.find("://");
  // One letter is a drive of Windows.
  return colon != std::string_view::npos && colon > 1 && cell.find_first_of(" \t/,;|.") > colon;
}

bool looks_like_path(std::string_view cell) {
  cell = trim(cell);
  return (is_image_name(cell) || cell.ends_with(".npy")) && !is_url(cell);
}

std::string with_slashes(std::string_view path) {
  std::string result(path);
  std::ranges::replace(result, '\\', '/');
  return result;
}

}  // namespace dlfeed::formats
