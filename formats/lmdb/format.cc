#include "formats/lmdb/format.h"

#include "formats/lmdb/layout.h"
#include "formats/lmdb/reader.h"
#include "formats/lmdb/tree.h"
#include "formats/lmdb/writer.h"

namespace dlfeed::formats::lmdb {
namespace {

// Readers that use liblmdb leave its lock file behind.
constexpr std::array<std::string_view, 3> kFileNames = {kDataFile, kOffsetsFile, "lock.mdb"};

bool recognises(const Source& source) {
  return source.file ? has_lmdb_magic(source.start) : source.has_file(kDataFile);
}

}  // namespace

const Format kFormat = {.name = "LMDB",
                        .recognises = recognises,
                        .open = open_dataset,
                        .extension = ".lmdb",
                        .create = create_dataset,
                        .is_ours = is_our_dataset,
                        .file_names = kFileNames,
                        .takes_layout = true};

}  // namespace dlfeed::formats::lmdb
