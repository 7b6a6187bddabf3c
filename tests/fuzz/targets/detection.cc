#include "formats/detection/format.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {
namespace {

/// A grey image of 4 by 3 pixels.
constexpr std::string_view kAnnotatedImage = "P5 4 3 255\nabcdefghijkl";

}  // namespace

// The JSON, and the choices.
bool coco(Bytes input) {
  const auto parts = parts_of(input, 2);
  if (!formats::detection::kCocoFormat.recognises({.path = {}, .start = text_of(parts[0])})) return false;
  put_file("coco/a.pgm", bytes_of(kAnnotatedImage));
  return reads_whole(put_file("coco/instances.json", parts[0]), text_of(parts[1]));
}

// A label file, and the choices.
bool yolo(Bytes input) {
  const auto parts = parts_of(input, 2);
  put_file("yolo/images/a.pgm", bytes_of(kAnnotatedImage));
  return reads_whole(put_file("yolo/labels/a.txt", parts[0]).parent_path().parent_path(), text_of(parts[1]));
}

}  // namespace dlfeed::fuzz
