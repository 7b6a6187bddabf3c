#include "formats/base64.h"

#include <algorithm>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>

namespace dlfeed::formats {

std::optional<std::string> from_base64(std::string_view text) try {
  namespace iterators = boost::archive::iterators;
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  std::string bytes(std::min(text.find('='), text.size()) * 6 / 8, '\0');
  std::copy_n(Decoder(text.begin()), bytes.size(), bytes.begin());
  return bytes;
} catch (const boost::archive::iterators::dataflow_exception&) {
  return std::nullopt;
}

}  // namespace dlfeed::formats
