#pragma once

#include <rapidjson/document.h>

#include "core/bytes.h"
#include "dlfeed/scratch.h"

namespace dlfeed::formats::json_lines {

using Json = rapidjson::Value;

/// One line, parsed. It takes NaN and Infinity, as Python writes them. Numbers stay text, so that none is rounded
/// before its column's type is known.
class Line {
 public:
  /// Its values lie in `scratch`. Throws SampleError if the text is not one object.
  Line(std::string_view text, Scratch& scratch);

  const Json& object() const { return document_; }

 private:
  rapidjson::MemoryPoolAllocator<> allocator_;
  rapidjson::Document document_;
};

/// The text of a string or a number.
inline std::string_view text_in(const Json& value) { return {value.GetString(), value.GetStringLength()}; }

/// A value's text lies where the line had it, so only a string's comes after a quote.
inline bool is_number(const Json& value) { return value.IsString() && value.GetString()[-1] != '"'; }

}  // namespace dlfeed::formats::json_lines
