#include "formats/hdf5/format.h"

#include "formats/hdf5/reader.h"
#include "formats/hdf5/writer.h"

namespace dlfeed::formats::hdf5 {
namespace {

constexpr std::string_view kSignature = "\211HDF\r\n\032\n";

/// A user block may come first, whose size is a power of two from 512 on.
bool recognises(const Source& source) {
  if (!source.file) return false;
  for (std::uint64_t at = 0; fits(at, kSignature.size(), source.file->size()); at = at == 0 ? 512 : 2 * at) {
    const bool is_at_hand = fits(at, kSignature.size(), source.start.size());
    if ((is_at_hand ? std::string(source.start.substr(at, kSignature.size()))
                    : source.file->read_text({at, kSignature.size()})) == kSignature)
      return true;
  }
  return false;
}

}  // namespace

const Format kFormat = {.name = "HDF5",
                        .recognises = recognises,
                        .open = open_dataset,
                        .extension = ".h5",
                        .create = create_dataset,
                        .is_ours = is_our_dataset};

}  // namespace dlfeed::formats::hdf5
