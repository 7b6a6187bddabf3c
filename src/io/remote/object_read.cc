#include "io/remote/object_read.h"

#include "core/fail.h"
#include "core/text.h"
#include "io/backoff.h"
#include "io/files.h"

namespace dlfeed::io {

void fail_on_ignored_range(const std::string& path) {
  fail_io(ENOTSUP,
          "Cannot read {}: the server ignores the Range header, and sends the whole file for each part. Use one that "
          "supports ranges, or download the data first.",
          path);
}

std::optional<std::pair<Extent, std::uint64_t>> parse_content_range(std::string_view header) {
  const std::vector<std::string_view> words = split(header, " -/");
  if (words.size() != 4) return std::nullopt;
  const auto first = parse_number(words[1]);
  const auto last = parse_number(words[2]);
  const auto size = parse_number(words[3]);
  if (!first || !last || !size || *first > *last || *last >= *size) return std::nullopt;
  return std::pair(Extent{*first, *last - *first + 1}, *size);
}

HttpRequest ObjectRead::request() {
  HttpRequest request = store_.request_for(path_, range_);
  if (!range_) request.most_text_bytes = Limits().sample_bytes;
  request.accept = [this](const HttpHead& head) -> std::optional<std::span<std::byte>> {
    if (!range_ && !head.content_length) return std::nullopt;
    return accept(head, range_ ? range_->size : *head.content_length);
  };
  return request;
}

std::span<std::byte> ObjectRead::accept(const HttpHead& head, std::uint64_t body_bytes) {
  // A range that covers the whole object may be answered as a plain request is.
  const auto sent = head.status == 206 ? parse_content_range(head.content_range)
                                       : std::pair(Extent{0, head.content_length.value_or(body_bytes)},
                                                   head.content_length.value_or(body_bytes));
  if (!sent) fail_io(EPROTO, "Cannot read {}: the server does not say which bytes it sends.", path_);
  const auto [part, size] = *sent;
  const std::uint64_t version = info_in_head(head, size).version();
  if (version_ != 0 && version != version_) fail_on_change(path_);
  version_ = version;
  const Extent asked = range_.value_or(Extent{0, size});
  if (part.offset != asked.offset || part.size != asked.size) {
    if (head.status != 206) fail_on_ignored_range(path_);
    fail_io(EPROTO, "Cannot read {}: the server sends {} bytes from byte {} on, and was asked for {} from byte {} on.",
            path_, part.size, part.offset, asked.size, asked.offset);
  }
  if (!destination_) destination_ = allocate_(part.size);
  return *destination_;
}

void ObjectRead::start(const ReadCallback& on_ready) {
  // Whoever wants the bytes repeats a read that has failed, with all the patience.
  constexpr Seconds kPatience{5};
  HttpRequest ahead = request();
  ahead.patience = std::min(retry_time(), kPatience);
  call_.emplace(std::move(ahead), on_ready);
}

FileSystem::Content ObjectRead::finish(const IoContext& io) {
  HttpResponse response = call_ ? call_->wait(io.requests) : HttpResponse();
  if (!response.head.is_success()) response = store_.send([this] { return request(); }, io);
  // The range lay inside the object when that was opened.
  if (response.head.status == 416) fail_on_change(path_);
  if (!response.head.is_success()) store_.fail_on_refusal(path_, response);
  if (!range_ && !response.head.content_length) {
    if (response.is_text_truncated) fail_io(EFBIG, "Cannot read {}: it is too large for one sample.", path_);
    copy_bytes(bytes_of(response.text), accept(response.head, response.text.size()).data());
  }
  return {*destination_, version_};
}

}  // namespace dlfeed::io
