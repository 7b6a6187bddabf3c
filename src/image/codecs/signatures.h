#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/bytes.h"

/// How the files start whose codecs a build may leave out.
namespace dlfeed::image {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1A\n";

inline bool is_png(Bytes file) { return text_of(file).starts_with(kPngSignature); }

inline bool is_webp(Bytes file) {
  return file.size() >= 12 && text_of(file).starts_with("RIFF") && text_of(file).substr(8, 4) == "WEBP";
}

/// The box that opens the file lists the formats that it conforms to.
inline bool is_avif(Bytes file) {
  if (file.size() < 12 || text_of(file).substr(4, 4) != "ftyp") return false;
  const std::string_view box = text_of(file).substr(0, load_big_endian<std::uint32_t>(file));
  return box.find("avif") != std::string_view::npos || box.find("avis") != std::string_view::npos;
}

inline bool is_tiff(Bytes file) {
  using namespace std::string_view_literals;
  constexpr std::array kStarts = {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv};
  return std::ranges::count(kStarts, text_of(file).substr(0, 4)) != 0;
}

inline bool is_gif(Bytes file) { return text_of(file).starts_with("GIF87a") || text_of(file).starts_with("GIF89a"); }

}  // namespace dlfeed::image
