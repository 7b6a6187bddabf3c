#include "io/remote/object_store.h"

#include <curl/curl.h>

#include <algorithm>

#include "core/checksum.h"
#include "core/fail.h"
#include "io/backoff.h"
#include "io/remote/http_scheduler.h"
#include "io/remote/object_read.h"
#include "io/url.h"

namespace dlfeed::io {
namespace {

[[noreturn]] void fail_on_missing_object(const std::string& path) {
  fail_io(ENOENT, "Cannot open {}: there is no such object.", path);
}

bool describes_files(const ListingPage& page) {
  return page.leaves_nothing_out && std::ranges::all_of(page.entries, [](const ListingPage::Entry& entry) {
           return entry.info.type == FileType::kFolder || entry.info.tag != 0;
         });
}

class ObjectFile final : public RandomAccessFile {
 public:
  ObjectFile(std::shared_ptr<const ObjectStore> store, const std::string& path, const FileInfo& info)
      : RandomAccessFile(path, info, store->traits()), store_(std::move(store)) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    if (!into.empty()) read_of(offset, into)->finish(io);
  }

  PendingReadPtr start_read(std::uint64_t offset, std::span<std::byte> into,
                            const ReadCallback& on_ready) const override {
    if (into.empty()) return nullptr;
    std::unique_ptr<ObjectRead> read = read_of(offset, into);
    read->start(on_ready);
    return read;
  }

 private:
  std::unique_ptr<ObjectRead> read_of(std::uint64_t offset, std::span<std::byte> into) const {
    return std::make_unique<ObjectRead>(*store_, path(), Extent{offset, into.size()}, info().version(),
                                        [into](std::size_t /*bytes*/) { return into; });
  }

  std::shared_ptr<const ObjectStore> store_;
};

}  // namespace

FileInfo info_in_head(const HttpHead& head, std::uint64_t size) {
  FileInfo info = {.type = FileType::kFile, .size = size, .tag = tag_of_etag(head.etag)};
  // Beside an ETag the time is left out: it differs among mirrors, and after the same bytes are uploaded again.
  if (const std::time_t time = info.tag == 0 ? curl_getdate(head.last_modified.c_str(), nullptr) : 0;
      time > 0 && time < std::time_t{1} << 33) {
    info.modified = std::chrono::nanoseconds(std::chrono::seconds(time)).count();
    info.tag = tag_of_etag(head.last_modified);
  }
  return info;
}

HttpResponse ObjectStore::send(const std::function<HttpRequest()>& make, const IoContext& io) const {
  // A signature lasts for 15 minutes, so longer retries are left to `with_retries`, which has it made anew.
  constexpr Seconds kLongestPatience{300};
  for (int refusals = 0;; ++refusals) {
    HttpRequest request = make();
    const std::string path = request.subject;
    const detail::TimePoint sent = std::chrono::steady_clock::now();
    request.patience = io.may_retry ? std::min(retry_time(), kLongestPatience) : Seconds(0);
    request.is_urgent = true;
    try {
      HttpResponse response = HttpCall(std::move(request)).wait(io.requests);
      if (response.head.is_success() || refusals == 2 || !learns_from(path, response, sent)) return response;
    } catch (const RetriesExhausted& error) {
      if (retry_time() <= kLongestPatience) throw;
      throw StorageError("Cannot read " + path, error.code());
    }
  }
}

HttpResponse ObjectStore::probe(const std::string& path) const {
  return send([&] { return request_for(path, Extent{0, 1}); });
}

std::optional<FileInfo> ObjectStore::info_in_probe(const std::string& path, const HttpHead& head) {
  if (head.status == 416) return info_in_head(head, 0);
  if (!head.is_success()) return std::nullopt;
  if (const auto range = parse_content_range(head.content_range)) return info_in_head(head, range->second);
  if (!head.content_length || *head.content_length > 1) fail_on_ignored_range(path);
  return info_in_head(head, *head.content_length);
}

FileInfo ObjectStore::stat(const std::string& path) const {
  if (!serves(path)) return {};
  const std::string url = normal_url(path);
  const std::optional<FileInfo> known = catalog().find(url);
  return known ? *known : catalog().add(url, look_up(url));
}

FilePtr ObjectStore::open(const std::string& path) const {
  const FileInfo info = stat(path);
  if (info.type == FileType::kFolder) fail_to("open", path, EISDIR);
  if (info.type != FileType::kFile) fail_on_missing_object(path);
  return std::make_shared<ObjectFile>(shared_from_this(), normal_url(path), info);
}

void ObjectStore::remember_first_page(const std::string& folder, ListingPage page) const {
  catalog().add(folder, page);
  if (page.next_token.empty() && describes_files(page)) catalog().mark_complete(folder);
  catalog().keep_first_page(folder, std::move(page));
}

void ObjectStore::list(const std::string& folder, const VisitEntry& visit) const {
  if (!serves(folder)) fail_to("list", folder, ENOENT);
  const std::string url = normal_url(folder);
  std::optional<ListingPage> kept = catalog().take_first_page(url);
  ListingPage page = kept ? std::move(*kept) : fetch_page(url, "");
  bool is_described = true;
  while (true) {
    catalog().add(url, page);
    is_described = is_described && describes_files(page);
    for (const auto& [name, info] : page.entries) {
      if (!visit(name, info.type)) return;
    }
    const std::string token = page.next_token;
    if (token.empty()) break;
    page = fetch_page(url, token);
    if (page.next_token == token) fail_io(EPROTO, "Cannot list {}: the server repeats a page.", folder);
  }
  if (is_described) catalog().mark_complete(url);
}

std::uint64_t ObjectStore::pinned_version(const std::string& path, std::uint64_t known_version) const {
  if (known_version != 0) return known_version;
  const std::optional<FileInfo> known = serves(path) ? catalog().find(path) : FileInfo();
  if (known && known->type != FileType::kFile) fail_on_missing_object(path);
  return known && known->tag != 0 ? known->version() : 0;
}

FileSystem::Content ObjectStore::read_whole(const std::string& path, std::uint64_t known_version,
                                            const Allocate& allocate, const IoContext& io) const {
  const std::string url = normal_url(path);
  return ObjectRead(*this, url, std::nullopt, pinned_version(url, known_version), allocate).finish(io);
}

PendingReadPtr ObjectStore::start_read_whole(const std::string& path, std::uint64_t known_version,
                                             const Allocate& allocate, const ReadCallback& on_ready) const {
  const std::string url = normal_url(path);
  auto read = std::make_unique<ObjectRead>(*this, url, std::nullopt, pinned_version(url, known_version), allocate);
  read->start(on_ready);
  return read;
}

}  // namespace dlfeed::io
