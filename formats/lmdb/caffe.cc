#include "formats/lmdb/caffe.h"

#include <protozero/pbf_reader.hpp>

namespace dlfeed::formats::lmdb {
namespace {

using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

template <typename T>
Value interleave(std::span<const T> planes, const Datum& datum, Scratch& scratch) {
  const std::span<T> pixels = scratch.allocate<T>(planes.size());
  const auto channels = static_cast<std::size_t>(datum.channels);
  const std::size_t area = planes.size() / channels;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    const T* const plane = planes.data() + (channels == 3 ? 2 - channel : channel) * area;
    for (std::size_t i = 0; i < area; ++i) pixels[i * channels + channel] = plane[i];
  }
  return Value::array(pixels, {datum.height, datum.width, datum.channels});
}

}  // namespace

std::optional<Datum> Datum::parse(Bytes record, Scratch& scratch) try {
  Datum datum;
  std::span<float> floats;
  const auto add_float = [&](float number) {
    if (floats.empty()) floats = scratch.allocate<float>(record.size() / sizeof(float));
    floats[datum.floats.size()] = number;
    datum.floats = floats.first(datum.floats.size() + 1);
  };
  protozero::pbf_reader message(text_of(record).data(), record.size());
  while (message.next()) {
    switch (message.tag_and_type()) {
      case tag_and_type(1, Wire::varint):
        datum.channels = message.get_int32();
        break;
      case tag_and_type(2, Wire::varint):
        datum.height = message.get_int32();
        break;
      case tag_and_type(3, Wire::varint):
        datum.width = message.get_int32();
        break;
      case tag_and_type(4, Wire::length_delimited): {
        const protozero::data_view view = message.get_view();
        datum.data = bytes_of({view.data(), view.size()});
        break;
      }
      case tag_and_type(5, Wire::varint):
        datum.label = message.get_int32();
        break;
      case tag_and_type(6, Wire::fixed32):
        add_float(message.get_float());
        break;
      case tag_and_type(6, Wire::length_delimited):
        for (const float number : message.get_packed_float()) add_float(number);
        break;
      case tag_and_type(7, Wire::varint):
        datum.encoded = message.get_uint64() != 0;
        break;
      default:
        // Forks of Caffe add fields of their own.
        if (message.tag() <= 7) return std::nullopt;
        message.skip();
    }
  }
  return datum;
} catch (const protozero::exception&) {
  return std::nullopt;
}

bool Datum::has_pixels() const {
  const std::size_t count = data.empty() ? floats.size() : data.size();
  return !encoded && channels > 0 && height > 0 && width > 0 && count % static_cast<std::size_t>(channels) == 0 &&
         count / static_cast<std::size_t>(channels) == static_cast<std::size_t>(height * width);
}

Value Datum::pixels(Scratch& scratch) const {
  if (data.empty()) return interleave(floats, *this, scratch);
  return interleave(std::span(reinterpret_cast<const std::uint8_t*>(data.data()), data.size()), *this, scratch);
}

}  // namespace dlfeed::formats::lmdb
