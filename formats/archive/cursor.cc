#include "formats/archive/cursor.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstring>
#include <filesystem>
#include <map>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/archive/window.h"
#include "formats/archive/zip.h"

namespace dlfeed::formats::archive {
namespace {

namespace fs = std::filesystem;

// Listing a plain tar needs only its headers, so reads start small after each skip.
constexpr std::size_t kFirstRead = std::size_t{4} << 10;
constexpr std::size_t kLargestRead = std::size_t{1} << 20;

constexpr std::string_view kGzipMagic = "\x1F\x8B";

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

std::string normal(const fs::path& name) { return name.lexically_normal(); }

/// Where an entry that is a link leads, from the archive's root; or empty.
std::string target_of(archive_entry* entry, const std::string& name) {
  if (const char* hard = archive_entry_hardlink(entry)) return normal(hard);
  if (const char* soft = archive_entry_symlink(entry)) return normal(fs::path(name).parent_path() / soft);
  return "";
}

/// `links` has the target of each member that is one.
void follow_links(const std::map<std::size_t, std::string>& links, Contents& contents) {
  constexpr int kLongestChain = 40;
  std::map<std::string, std::size_t> by_name;
  for (std::size_t i = 0; !links.empty() && i < contents.members.size(); ++i) by_name[normal(contents.names[i])] = i;
  for (const auto& [link, target] : links) {
    auto found = by_name.find(target);
    for (int step = 0; step < kLongestChain && found != by_name.end() && links.contains(found->second); ++step) {
      found = by_name.find(links.at(found->second));
    }
    if (found == by_name.end() || links.contains(found->second)) {
      fail<SampleError>("'{}' in it is a link to '{}', which is not a file in it. Pack it with `tar --dereference`.",
                        contents.names[link], target);
    }
    contents.members[link] = contents.members[found->second];
  }
}

}  // namespace

bool starts_like_tar(std::string_view start) { return start.size() >= 512 && start.substr(257, 5) == "ustar"; }

bool starts_like_compressed(std::string_view start) {
  constexpr std::array<std::string_view, 5> kMagics = {kGzipMagic, "BZh9", kXzMagic, "\x28\xB5\x2F\xFD",
                                                       "\x04\x22\x4D\x18"};
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return start.starts_with(magic); }) ||
         (start.starts_with("BZh") && start.find("1AY&SY") == 4);
}

void Cursor::Free::operator()(::archive* reader) const { archive_read_free(reader); }

Cursor::Cursor(io::File file) : file_(std::move(file)), next_read_(kFirstRead), reader_(archive_read_new()) {
  if (!reader_) throw std::bad_alloc();
  const std::string start = file_.read_text({0, std::min<std::uint64_t>(file_.size(), 4)});
  if (start.starts_with(kGzipMagic)) gzip_.emplace(file_, io::Extent{0, file_.size()}, io::Inflater::Wrapping::kGzip);
  for (const auto support :
       {archive_read_support_format_tar, archive_read_support_format_zip_seekable, archive_read_support_filter_bzip2,
        archive_read_support_filter_xz, archive_read_support_filter_zstd, archive_read_support_filter_lz4}) {
    support(reader_.get());
  }
  archive_read_set_callback_data(reader_.get(), this);
  archive_read_set_read_callback(reader_.get(), [](::archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Cursor*>(data);
    try {
      const std::size_t size = self.fetch();
      *bytes = self.buffer_.data();
      return static_cast<la_ssize_t>(size);
    } catch (const std::exception&) {
      self.error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  });
  archive_read_set_skip_callback(reader_.get(), [](::archive*, void* data, la_int64_t bytes) -> la_int64_t {
    return static_cast<Cursor*>(data)->skip(bytes);
  });
  if (starts_like_zip(start)) {
    archive_read_set_seek_callback(reader_.get(), [](::archive*, void* data, la_int64_t to, int from) -> la_int64_t {
      auto& self = *static_cast<Cursor*>(data);
      const std::uint64_t base = from == SEEK_SET ? 0 : from == SEEK_CUR ? self.offset_ : self.file_.size();
      self.offset_ = std::min(base + static_cast<std::uint64_t>(to), self.file_.size());
      return static_cast<la_int64_t>(self.offset_);
    });
  }
  check(archive_read_open1(reader_.get()));
}

std::size_t Cursor::fetch() {
  buffer_.resize(gzip_ ? next_read_ : std::min(next_read_, file_.size() - offset_));
  next_read_ = std::min(2 * next_read_, kLargestRead);
  if (gzip_) return gzip_->read(buffer_);
  file_.read(std::exchange(offset_, offset_ + buffer_.size()), buffer_);
  return buffer_.size();
}

std::int64_t Cursor::skip(std::int64_t bytes) {
  if (gzip_) return 0;
  const std::uint64_t skipped = std::min(static_cast<std::uint64_t>(bytes), file_.size() - offset_);
  offset_ += skipped;
  next_read_ = kFirstRead;
  return static_cast<std::int64_t>(skipped);
}

void Cursor::check(std::int64_t status) {
  if (status >= 0) return;
  if (error_) std::rethrow_exception(error_);
  const char* const cause = archive_error_string(reader_.get());
  fail<SampleError>("The archive is cut, damaged, or neither tar nor zip: {}.",
                    cause != nullptr ? cause : "it ends early");
}

bool Cursor::advance() {
  const Utf8Locale locale;
  const int status = archive_read_next_header(reader_.get(), &entry_);
  // It warns of a name that the locale cannot show, and then gives its bytes.
  if (status != ARCHIVE_WARN) check(status);
  if (status == ARCHIVE_EOF) return false;
  ++entries_;
  return true;
}

std::vector<std::byte> Cursor::read(const Limits& limits) {
  const auto size = static_cast<std::uint64_t>(archive_entry_size(entry_));
  check_sample_bytes(size, limits);
  // One more, so that libarchive comes to the end, and checks the checksum.
  std::vector<std::byte> bytes(size + 1);
  std::size_t filled = 0;
  for (la_ssize_t count = 1; count != 0 && filled <= size; filled += static_cast<std::size_t>(count)) {
    count = archive_read_data(reader_.get(), &bytes[filled], bytes.size() - filled);
    check(count);
  }
  if (filled != size) fail<SampleError>("The archive is cut or damaged: this file should have {} bytes.", size);
  bytes.pop_back();
  return bytes;
}

bool Cursor::is_compressed() const { return gzip_ || archive_filter_count(reader_.get()) > 1; }

Member Cursor::current_member() const {
  const auto size = static_cast<std::uint64_t>(archive_entry_size(entry_));
  const bool is_tar = (archive_format(reader_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
  if (is_compressed() || !is_tar || archive_entry_sparse_count(entry_) > 0) {
    return {.size = size, .offset = entries_ - 1, .stored_size = size, .method = Member::Method::kStream};
  }
  return {
      .size = size, .offset = static_cast<std::uint64_t>(archive_filter_bytes(reader_.get(), 0)), .stored_size = size};
}

Contents Cursor::list(const Limits& limits, const std::function<void()>& after_entry) {
  const Utf8Locale locale;
  Contents contents;
  std::map<std::size_t, std::string> links;
  std::uint64_t listed_bytes = 0;
  for (; advance(); after_entry()) {
    const char* name = archive_entry_pathname(entry_);
    if (name == nullptr) name = archive_entry_pathname_utf8(entry_);
    if (name == nullptr) fail<SampleError>("The name of entry {} is damaged.", entries_);
    // The way to the next entry leads through all of this one.
    if (const auto size = static_cast<std::uint64_t>(archive_entry_size(entry_));
        is_compressed() && size > limits.sample_bytes)
      check_opening_bytes(fmt::format("Unpacking '{}' in it", name), size, limits);
    std::string target = target_of(entry_, name);
    check_opening_bytes("The list of its files", listed_bytes += std::strlen(name) + target.size() + sizeof(Member),
                        limits);
    if (!target.empty()) {
      links.emplace(contents.members.size(), std::move(target));
    } else if (archive_entry_filetype(entry_) != AE_IFREG) {
      continue;
    }
    contents.add(name, current_member());
  }
  // The checksum comes after the tar's end.
  while (gzip_ && fetch() != 0) {
  }
  follow_links(links, contents);
  return contents;
}

}  // namespace dlfeed::formats::archive
