#include "core/encoding.h"

#include <iconv.h>

#include <cstdint>

#include "core/fail.h"
#include "core/handle.h"

namespace dlfeed {

std::string to_utf8(std::string_view text, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) fail("This system's iconv cannot read {}.", encoding);
  const Handle<void, iconv_close> owner(converter);
  // No byte of any encoding grows to more than three.
  std::string utf8(3 * text.size(), '\0');
  char* from = const_cast<char*>(text.data());
  char* to = utf8.data();
  std::size_t from_left = text.size();
  std::size_t to_left = utf8.size();
  if (!text.empty()) iconv(converter, &from, &from_left, &to, &to_left);
  if (from_left != 0) fail<SampleError>("The text is not {} at byte {}.", encoding, text.size() - from_left);
  utf8.resize(utf8.size() - to_left);
  return utf8;
}

}  // namespace dlfeed
