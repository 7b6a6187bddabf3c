#include "formats/lmdb/format.h"

#include "formats/lmdb/layout.h"
#include "formats/lmdb/reader.h"
#include "formats/lmdb/tree.h"
#include "formats/lmdb/writer.h"

namespace dlfeed::formats::lmdb {
namespace {

bool recognises(const Source& source) {
  return source.file ? has_lmdb_magic(source.start) : std::filesystem::exists(source.path / kDataFile);
}

}  // namespace

const Format kFormat = {.name = "LMDB",
                        .recognises = recognises,
                        .open = open_dataset,
                        .extension = ".lmdb",
                        .create = create_dataset,
                        .has_layouts = true};

}  // namespace dlfeed::formats::lmdb
