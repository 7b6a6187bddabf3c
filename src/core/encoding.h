#pragma once

#include <string>
#include <string_view>

namespace dlfeed {

/// `encoding` is a name that iconv knows, such as "UTF-16LE". Throws SampleError for text that is not in it. With
/// `may_be_truncated`, a part of a character at the end is dropped.
std::string to_utf8(std::string_view text, const char* encoding, bool may_be_truncated = false);
std::string from_utf8(std::string_view text, const char* encoding);

/// Text that is not UTF-8 already is taken to be in Windows-1252.
std::string as_utf8(std::string_view text);

/// Unicode's normal forms NFC and NFD, of UTF-8 text. Most systems use the first, and the file names of macOS the
/// second.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

/// A key that is equal for texts that differ only in case, in Unicode normal form, or in the punctuation at their end.
std::string look_of(std::string_view text);

}  // namespace dlfeed
