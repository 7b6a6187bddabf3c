// What stands in for libarchive in a build that lacks it. No reader can be made, so its other methods are never called.

#include "core/components.h"
#include "formats/libarchive.h"

#if !DLFEED_WITH_TAR

namespace dlfeed::formats {

void LibraryReader::Free::operator()(::archive* /*reader*/) const {}

LibraryReader::LibraryReader(BufferedStream& input, Format /*format*/) : input_(input), start_(0) {
  fail_without("tar");
}

std::optional<Entry> LibraryReader::next() { fail_without("tar"); }
std::size_t LibraryReader::read(std::span<std::byte> /*into*/) { fail_without("tar"); }
std::uint64_t LibraryReader::header_position() const { fail_without("tar"); }
std::uint64_t LibraryReader::position() const { fail_without("tar"); }

std::unique_ptr<Stream> entry_stream(LibraryReader& /*reader*/) { fail_without("tar"); }
std::unique_ptr<Stream> unpacking_stream(std::unique_ptr<Stream> /*packed*/, LibraryReader::Format /*format*/) {
  fail_without("tar");
}

}  // namespace dlfeed::formats

#endif
