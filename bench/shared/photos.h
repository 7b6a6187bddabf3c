#pragma once

#include <vector>

#include "dlfeed/dlfeed.h"
#include "image/decode.h"

struct Photo {
  std::vector<std::byte> file;
  dlfeed::transforms::Size size;
};

/// The JPEGs of the field `image`, in memory.
inline std::vector<Photo> load_photos(const dlfeed::Dataset& dataset) {
  std::vector<Photo> photos;
  const dlfeed::Limits limits;
  const std::size_t field = dataset.schema().position_of("image");
  std::vector<dlfeed::Value> values(dataset.schema().fields.size());
  dlfeed::Scratch scratch;
  for (std::uint64_t index = 0; index < dataset.size(); ++index, scratch.reset()) {
    dlfeed::ReadContext context = {.index = index, .wanted = {&field, 1}, .values = values, .scratch = scratch};
    dataset.read(context);
    const auto file = values[field].data();
    const dlfeed::image::Encoded encoded(file, limits);
    if (&encoded.codec() == &dlfeed::image::kJpeg) photos.push_back({{file.begin(), file.end()}, encoded.size()});
  }
  if (photos.empty()) throw dlfeed::Error("The dataset holds no JPEG.");
  return photos;
}
