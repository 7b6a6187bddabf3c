#include "formats/libarchive.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>

#include "core/fail.h"
#include "formats/archive_member.h"

namespace dlfeed::formats {
namespace {

/// libarchive gives names in the thread's locale, which is "C" in most programs.
class Utf8Locale {
 public:
  Utf8Locale() {
    static const auto utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    outer_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(outer_); }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  locale_t outer_;
};

void enable(::archive* reader, LibraryReader::Format format) {
  if (format == LibraryReader::Format::kTar) {
    archive_read_support_format_tar(reader);
  } else if (format == LibraryReader::Format::kZip) {
    archive_read_support_format_zip_streamable(reader);
  } else {
    for (const auto support :
         {archive_read_support_format_raw, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
          archive_read_support_filter_zstd, archive_read_support_filter_lz4}) {
      support(reader);
    }
  }
}

class EntryStream final : public Stream {
 public:
  explicit EntryStream(LibraryReader& reader) : reader_(reader) {}

  std::size_t read(std::span<std::byte> into) override { return reader_.read(into); }

 private:
  LibraryReader& reader_;
};

class UnpackingStream final : public Stream {
 public:
  UnpackingStream(std::unique_ptr<Stream> packed, LibraryReader::Format format)
      : packed_(std::move(packed)), reader_(packed_, format) {
    if (!reader_.next()) fail<SampleError>("The compressed data is truncated: it holds nothing.");
  }

  std::size_t read(std::span<std::byte> into) override { return reader_.read(into); }

 private:
  BufferedStream packed_;
  LibraryReader reader_;
};

}  // namespace

void LibraryReader::Free::operator()(::archive* reader) const { archive_read_free(reader); }

LibraryReader::LibraryReader(BufferedStream& input, Format format)
    : input_(input), start_(input.position()), reader_(archive_read_new()) {
  if (!reader_) throw std::bad_alloc();
  enable(reader_.get(), format);
  archive_read_set_callback_data(reader_.get(), this);
  archive_read_set_read_callback(reader_.get(), [](::archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<LibraryReader*>(data);
    try {
      const Bytes piece = self.input_.peek();
      self.input_.seek(self.input_.position() + piece.size());
      *bytes = piece.data();
      return std::ssize(piece);
    } catch (const std::exception&) {
      self.error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  });
  archive_read_set_skip_callback(reader_.get(), [](::archive*, void* data, la_int64_t bytes) {
    return static_cast<la_int64_t>(static_cast<LibraryReader*>(data)->input_.skip(static_cast<std::uint64_t>(bytes)));
  });
  check(archive_read_open1(reader_.get()));
}

void LibraryReader::check(std::int64_t status) const {
  if (error_) std::rethrow_exception(error_);
  if (status >= 0) return;
  const char* const cause = archive_error_string(reader_.get());
  fail<SampleError>("The archive is truncated, corrupt, or neither tar nor zip: {}.",
                    cause != nullptr ? cause : "it ends early");
}

std::optional<Entry> LibraryReader::next() {
  const Utf8Locale locale;
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(reader_.get(), &header);
  // It warns of a name that the locale cannot show, and then gives its bytes.
  check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
  if (status == ARCHIVE_EOF) return std::nullopt;

  const char* name = archive_entry_pathname(header);
  if (name == nullptr) name = archive_entry_pathname_utf8(header);
  if (name == nullptr) fail<SampleError>("The name of the entry at byte {} is corrupt.", header_position());
  Entry entry = {.name = name,
                 .size = static_cast<std::uint64_t>(archive_entry_size(header)),
                 .is_file = archive_entry_filetype(header) == AE_IFREG,
                 .is_sparse = archive_entry_sparse_count(header) > 0};
  if (const char* soft = archive_entry_symlink(header)) entry.target = target_from_root(name, soft);
  if (const char* hard = archive_entry_hardlink(header)) entry.target = hard;
  return entry;
}

std::size_t LibraryReader::read(std::span<std::byte> into) {
  std::size_t filled = 0;
  for (la_ssize_t count = 1; count != 0 && filled < into.size(); filled += static_cast<std::size_t>(count)) {
    count = archive_read_data(reader_.get(), &into[filled], into.size() - filled);
    check(count);
  }
  return filled;
}

std::uint64_t LibraryReader::header_position() const {
  return start_ + static_cast<std::uint64_t>(archive_read_header_position(reader_.get()));
}

std::uint64_t LibraryReader::position() const {
  return start_ + static_cast<std::uint64_t>(archive_filter_bytes(reader_.get(), 0));
}

std::unique_ptr<Stream> entry_stream(LibraryReader& reader) { return std::make_unique<EntryStream>(reader); }

std::unique_ptr<Stream> unpacking_stream(std::unique_ptr<Stream> packed, LibraryReader::Format format) {
  return std::make_unique<UnpackingStream>(std::move(packed), format);
}

}  // namespace dlfeed::formats
