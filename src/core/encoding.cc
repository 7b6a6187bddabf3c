#include "core/encoding.h"

#include <iconv.h>
#include <utf8proc.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>

#include "core/fail.h"
#include "core/handle.h"
#include "core/text.h"

namespace dlfeed {
namespace {

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &result,
                                 static_cast<utf8proc_option_t>(options));
  const Handle<utf8proc_uint8_t, std::free> owner(result);
  return size < 0 ? std::string(text) : std::string(result, result + size);
}

std::string recoded(std::string_view text, const char* encoding, const char* new_encoding, bool may_be_truncated) {
  iconv_t converter = iconv_open(new_encoding, encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail<ArgumentError>("This system's iconv knows no encoding '{}'. `iconv --list` has those that it does.", encoding);
  const Handle<void, iconv_close> owner(converter);
  // No byte of any encoding grows to more than four.
  std::string result(4 * text.size(), '\0');
  char* from = const_cast<char*>(text.data());
  char* to = result.data();
  std::size_t from_left = text.size();
  std::size_t to_left = result.size();
  if (!text.empty()) iconv(converter, &from, &from_left, &to, &to_left);
  if (from_left != 0 && !(may_be_truncated && errno == EINVAL))
    fail<SampleError>("The text is not {} at byte {}.", encoding, text.size() - from_left);
  // Some converters hold back the last letter, in case an accent follows.
  iconv(converter, nullptr, nullptr, &to, &to_left);
  result.resize(result.size() - to_left);
  return result;
}

}  // namespace

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  try {
    return to_utf8(text, "CP1252");
  } catch (const SampleError&) {
    return to_utf8(text, "ISO-8859-1");
  }
}

std::string composed(std::string_view text) { return mapped(text, UTF8PROC_COMPOSE); }

std::string decomposed(std::string_view text) { return mapped(text, UTF8PROC_DECOMPOSE); }

std::string look_of(std::string_view text) {
  const std::string folded = mapped(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  return folded.substr(0, folded.find_last_not_of(".,;:") + 1);
}

std::string to_utf8(std::string_view text, const char* encoding, bool may_be_truncated) {
  return recoded(text, encoding, "UTF-8", may_be_truncated);
}

std::string from_utf8(std::string_view text, const char* encoding) {
  return recoded(text, "UTF-8", encoding, /*may_be_truncated=*/false);
}

}  // namespace dlfeed
