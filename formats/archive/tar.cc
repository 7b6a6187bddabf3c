#include "formats/archive/tar.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/decompression_window.h"

namespace dlfeed::formats::archive {
namespace {

constexpr std::size_t kBlockBytes = 512;
constexpr std::string_view kGzipMagic = "\x1F\x8B";

/// pzstd, for one, puts such a frame before each that has content.
bool starts_with_skippable_frame(std::string_view start) {
  return start.size() >= 4 && (load<std::uint32_t>(bytes_of(start)) & 0xFFFFFFF0) == 0x184D2A50;
}

std::unique_ptr<Stream> open_stream(const RandomAccessFile& file, Extent extent, const Limits& limits,
                                    const IoContext& io) {
  const std::string start = file.read_text({extent.offset, std::min<std::uint64_t>(extent.size, kBlockBytes)}, io);
  if (starts_like_tar(start) || !starts_like_compressed(start)) return plain_stream(file, extent, io);
  if (start.starts_with(kGzipMagic)) return gzip_stream(file, extent, io);
  check_window(Packing::kXz, bytes_of(start), limits);
  return unpacking_stream(plain_stream(file, extent, io), LibraryReader::Format::kCompressed);
}

/// After its last entry a tar has two blocks of zeros, and then more up to the end of a record. Records have 20 blocks,
/// or by choice a power of two.
bool is_end_padding(std::uint64_t zeros, std::uint64_t tar_bytes) {
  constexpr std::uint64_t kUsualRecord = 20 * kBlockBytes;
  constexpr std::uint64_t kLargestRecord = std::uint64_t{1} << 20;
  if (zeros <= kUsualRecord + kBlockBytes) return true;
  const std::uint64_t record = std::bit_ceil(zeros - kBlockBytes);
  return record <= kLargestRecord && tar_bytes % record == 0;
}

}  // namespace

/// One tar. libarchive stops at the first block of zeros, so this looks at what follows, and starts it again there.
class TarCursor::Tar {
 public:
  /// Its `subject` starts each sentence that it adds to `corruption`.
  Tar(std::unique_ptr<Stream> stream, std::string subject, std::vector<std::string>& corruption)
      : input_(std::move(stream)), subject_(std::move(subject)), corruption_(corruption) {
    if (input_.peek().empty()) {
      note("is empty: it has no bytes");
    } else {
      reader_.emplace(input_, LibraryReader::Format::kTar);
    }
  }

  std::optional<Entry> next() {
    while (reader_) {
      if (std::optional<Entry> entry = reader_->next()) return entry;
      look_past_end();
    }
    return std::nullopt;
  }

  LibraryReader& reader() { return *reader_; }

  /// Where the current entry's bytes lie in the file, if they lie there as they are.
  std::optional<Extent> extent_of(const Entry& entry) const {
    const std::optional<Extent> whole = input_.extent();
    if (!whole || entry.is_sparse) return std::nullopt;
    if (!fits(reader_->position(), entry.size, whole->size))
      fail<SampleError>("The archive is truncated: it ends inside '{}'.", entry.name);
    return Extent{whole->offset + reader_->position(), entry.size};
  }

 private:
  void note(std::string_view what) { corruption_.push_back(fmt::format("{} {}.", subject_, what)); }

  void look_past_end() {
    const std::uint64_t end = reader_->header_position();
    input_.seek(reader_->position());
    reader_.reset();
    std::uint64_t unreadable = 0;
    Bytes rest = input_.peek();
    for (; !rest.empty() && !starts_like_tar(text_of(rest)); rest = input_.peek()) {
      const std::string_view block = text_of(rest).substr(0, kBlockBytes);
      if (block.find_first_not_of('\0') != std::string_view::npos) unreadable += block.size();
      input_.seek(input_.position() + block.size());
    }

    const std::uint64_t passed = input_.position() - end;
    if (unreadable != 0) {
      note(
          fmt::format("has an end marker or a zeroed block at byte {}, and after it {} bytes that belong to no file "
                      "that can be found",
                      end, unreadable));
    } else if (!rest.empty()) {
      note(
          fmt::format("has an end marker or zeroed blocks at byte {}. The files after it are read. If tars were joined "
                      "there, nothing is lost; otherwise up to {} bytes of files are",
                      end, passed));
    } else if (passed == 0) {
      note(fmt::format("ends at byte {} with no end marker, so it is probably truncated, and later files are lost",
                       end));
    } else if (!is_end_padding(passed, input_.position())) {
      note(fmt::format("has only zeros from byte {} on, {} of them, which have probably replaced files", end, passed));
    }
    if (!rest.empty()) reader_.emplace(input_, LibraryReader::Format::kTar);
  }

  BufferedStream input_;
  /// Empty at the end.
  std::optional<LibraryReader> reader_;
  std::string subject_;
  std::vector<std::string>& corruption_;
};

bool starts_like_tar(std::string_view start) { return start.size() >= kBlockBytes && start.substr(257, 5) == "ustar"; }

bool starts_like_compressed(std::string_view start) {
  constexpr std::array<std::string_view, 5> kMagics = {kGzipMagic, "BZh9", kXzMagic, "\x28\xB5\x2F\xFD",
                                                       "\x04\x22\x4D\x18"};
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return start.starts_with(magic); }) ||
         (start.starts_with("BZh") && start.find("1AY&SY") == 4) || starts_with_skippable_frame(start);
}

std::optional<std::string_view> stem_of_tar(std::string_view name) {
  for (const std::string_view extension : {".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tar.lz4"}) {
    if (name.ends_with(extension)) return name.substr(0, name.size() - extension.size());
  }
  return std::nullopt;
}

TarCursor::TarCursor(const RandomAccessFile& file, Nesting nesting, const Limits& limits, const IoContext& io)
    : file_(file),
      io_(io),
      nesting_(nesting),
      limits_(limits),
      outer_(std::make_unique<Tar>(open_stream(file_, {0, file_.size()}, limits, io), "It", corruption_)) {}

TarCursor::~TarCursor() = default;

bool TarCursor::advance() {
  while (!advance_in_inner()) {
    std::optional<Entry> entry = outer_->next();
    if (!entry) return false;
    entry_ = std::move(*entry);
    // macOS keeps the attributes of "a.tar" in "._a.tar".
    const bool is_tar = stem_of_tar(entry_.name) && entry_.name.find("._") != entry_.name.rfind('/') + 1;
    if (nesting_ == Nesting::kFlat || !is_tar || !entry_.is_file || entry_.target) break;
    enter();
  }
  ++entries_;
  return true;
}

void TarCursor::enter() try {
  inner_name_ = entry_.name;
  const std::optional<Extent> extent = outer_->extent_of(entry_);
  inner_ = std::make_unique<Tar>(extent ? open_stream(file_, *extent, limits_, io_) : entry_stream(outer_->reader()),
                                 fmt::format("'{}' in it", inner_name_), corruption_);
} catch (const SampleError& error) {
  fail<SampleError>("'{}' in it cannot be read. {}", inner_name_, error.what());
}

bool TarCursor::advance_in_inner() try {
  std::optional<Entry> entry = inner_ ? inner_->next() : std::nullopt;
  if (!entry) {
    inner_.reset();
    return false;
  }
  entry_ = std::move(*entry);
  const std::string folder = std::string(*stem_of_tar(inner_name_)) + '/';
  while (entry_.name.starts_with("./")) entry_.name.erase(0, 2);
  entry_.name.insert(0, folder);
  if (entry_.target) entry_.target->insert(0, folder);
  return true;
} catch (const SampleError& error) {
  fail<SampleError>("'{}' in it cannot be read. {}", inner_name_, error.what());
}

Member TarCursor::member() const {
  const std::optional<Extent> extent = (inner_ ? inner_ : outer_)->extent_of(entry_);
  return {.size = entry_.size,
          .offset = extent ? extent->offset : entries_ - 1,
          .stored_size = entry_.size,
          .method = extent ? Member::Method::kPlain : Member::Method::kStream};
}

std::vector<std::byte> TarCursor::read() {
  check_sample_bytes(entry_.size, limits_);
  std::vector<std::byte> bytes(entry_.size);
  if ((inner_ ? inner_ : outer_)->reader().read(bytes) != bytes.size())
    fail<SampleError>("The archive is truncated or corrupt: this file should have {} bytes.", bytes.size());
  return bytes;
}

}  // namespace dlfeed::formats::archive
