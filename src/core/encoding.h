#pragma once

#include <string>
#include <string_view>

namespace dlfeed {

/// `encoding` is a name that iconv knows, such as "UTF-16LE". Throws SampleError for text that is not in it. With
/// `may_be_cut`, a part of a character at the end is dropped.
std::string to_utf8(std::string_view text, const char* encoding, bool may_be_cut = false);

/// An accented letter is one character on most systems, and two in the file names of macOS. Both take UTF-8.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

/// The same for texts that differ only in case, in the forms of their characters, or in the punctuation at their end.
std::string look_of(std::string_view text);

}  // namespace dlfeed
