#include "formats/lmdb/format.h"

#include "formats/lmdb/layout.h"
#include "formats/lmdb/reader.h"
#include "formats/lmdb/tree.h"
#include "formats/lmdb/writer.h"

namespace dlfeed::formats::lmdb {
namespace {

bool recognises(const std::filesystem::path& path) {
  if (std::filesystem::is_directory(path)) return std::filesystem::exists(path / kDataFile);
  return has_lmdb_magic(io::File(path));
}

}  // namespace

const Format kFormat = {
    .name = "LMDB", .recognises = recognises, .open = open_dataset, .extension = ".lmdb", .create = create_dataset};

}  // namespace dlfeed::formats::lmdb
