#include "image/jpeg/huffman.h"

#include <algorithm>

namespace dlfeed::image::jpeg {

bool HuffmanCode::read(Bytes table, bool is_dc) {
  table_ = reinterpret_cast<const std::uint8_t*>(table.data());
  is_dc_ = is_dc;
  int code = 0;
  int at = kLongest;
  for (unsigned length = 1; length <= kLongest; ++length, code *= 2) {
    first_symbols_[length - 1] = at - code;
    code += table_[length - 1];
    at += table_[length - 1];
    // No code may be all ones.
    if (code >= 1 << length) return false;
    ends_[length - 1] = static_cast<std::uint16_t>(code << (kLongest - length));
  }
  return !is_dc || std::all_of(table_ + kLongest, table_ + at, [](std::uint8_t size) { return size <= 15; });
}

std::optional<Codes> read_codes(const Header& header) {
  Codes codes{};
  for (std::size_t c = 0; c < header.component_count; ++c) {
    const Component& component = header.components[c];
    if (!codes.dc[c].read(component.dc_table, true) || !codes.ac[c].read(component.ac_table, false)) return {};
  }
  return codes;
}

}  // namespace dlfeed::image::jpeg
