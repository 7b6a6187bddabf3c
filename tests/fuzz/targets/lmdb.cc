#include "formats/lmdb/caffe.h"
#include "formats/lmdb/layout.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {

// A data file, an offset table less the zeros at its end, and the choices.
bool lmdb(Bytes input) {
  constexpr std::size_t kTablePage = 4096;
  auto parts = parts_of(input, 3);
  const std::filesystem::path folder = put_file("a.lmdb/data.mdb", parts[0]).parent_path();
  parts[1].resize(round_up(parts[1].size(), kTablePage));
  if (parts[1].empty()) {
    std::filesystem::remove(folder / formats::lmdb::kOffsetsFile);
  } else {
    put_file(("a.lmdb" / std::filesystem::path(formats::lmdb::kOffsetsFile)).native(), parts[1]);
  }
  const BlindChecksums blind;
  return reads_whole(folder, text_of(parts[2]));
}

bool caffe(Bytes input) {
  const std::vector record(input.begin(), input.end());
  static Scratch scratch;
  scratch.reset();
  const auto datum = formats::lmdb::Datum::parse(record, scratch);
  if (!datum) return false;
  touch(datum->data);
  if (!datum->has_pixels()) return datum->encoded;
  const Value pixels = datum->pixels(scratch);
  touch(pixels.data());
  expect(pixels.shape() == Shape{datum->height, datum->width, datum->channels}, "the pixels are HWC");
  return true;
}

}  // namespace dlfeed::fuzz
