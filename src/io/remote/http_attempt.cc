#include "io/remote/http_attempt.h"

#include <unistd.h>

#include "core/fail.h"
#include "core/text.h"
#include "dlfeed/version.h"
#include "io/url.h"

namespace dlfeed::io {
namespace {

constexpr long kConnectSeconds = 10;
/// A transfer that gets nothing for this long has failed.
constexpr long kSilentSeconds = 20;
constexpr long kReceiveBytes = 64 << 10;

template <typename Value>
Value info_of_handle(CURL* handle, CURLINFO what) {
  Value value{};
  curl_easy_getinfo(handle, what, &value);
  return value;
}

/// Null where libcurl's own choice will do. The copy in a wheel names a file of the machine that built it.
const char* system_ca_bundle() {
  static const char* const found = []() -> const char* {
    // Those of Debian and Ubuntu, of Red Hat and Amazon Linux, of SUSE, and of the others.
    constexpr std::array kBundles = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                     "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    const auto is_readable = [](const char* path) { return path != nullptr && access(path, R_OK) == 0; };
    if (is_readable(curl_version_info(CURLVERSION_NOW)->cainfo)) return nullptr;
    const auto* const bundle = std::ranges::find_if(kBundles, is_readable);
    return bundle != kBundles.end() ? *bundle : nullptr;
  }();
  return found;
}

}  // namespace

HttpAttempt::HttpAttempt(CurlLoop& loop, TransferPtr transfer, std::string url, int redirects)
    : loop_(loop),
      transfer_(std::move(transfer)),
      url_(std::move(url)),
      redirects_(redirects),
      handle_(loop.take_handle()) {
  static const std::string user_agent = fmt::format("dlfeed/{}", version());
  const HttpRequest& request = transfer_->request;
  // libcurl could follow redirects itself, but would pass on all headers other than two.
  if (redirects == 0 || Url(url_).origin() == Url(request.url).origin()) {
    for (const std::string& line : request.private_headers) add_header(line);
  }
  add_header("Accept-Encoding: identity");
  if (request.range) add_header(fmt::format("Range: bytes={}-{}", request.range->offset, request.range->end() - 1));
  if (request.upload) add_header("Content-Type: application/octet-stream");

  const auto set = [this](CURLoption option, auto value) { curl_easy_setopt(handle_.get(), option, value); };
  set(CURLOPT_URL, url_.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_USERAGENT, user_agent.c_str());
  // With HTTP/2, all requests would share the bandwidth and the stalls of one connection.
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  set(CURLOPT_BUFFERSIZE, kReceiveBytes);
  set(CURLOPT_ERRORBUFFER, details_.data());
  set(CURLOPT_HEADERFUNCTION, &pass_to<&HttpAttempt::take_header>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &pass_to<&HttpAttempt::take_body>);
  set(CURLOPT_WRITEDATA, this);
  if (const char* const bundle = request.ca_bundle.empty() ? system_ca_bundle() : request.ca_bundle.c_str())
    set(CURLOPT_CAINFO, bundle);
  if (request.upload) {
    set(CURLOPT_CUSTOMREQUEST, "PUT");
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.upload->size()));
    set(CURLOPT_POSTFIELDS, request.upload->data());
  }
  loop_.start(handle_.get());
}

HttpAttempt::~HttpAttempt() { loop_.give_back(std::move(handle_)); }

void HttpAttempt::add_header(const std::string& line) {
  curl_slist* const first = curl_slist_append(headers_.get(), line.c_str());
  if (first == nullptr) throw std::bad_alloc();
  if (!headers_) headers_.reset(first);
}

template <bool (HttpAttempt::*Take)(std::string_view)>
std::size_t HttpAttempt::pass_to(char* data, std::size_t /*size*/, std::size_t count, void* attempt) {
  HttpAttempt& self = *static_cast<HttpAttempt*>(attempt);
  try {
    return (self.*Take)({data, count}) ? count : 0;
  } catch (...) {
    self.thrown_ = std::current_exception();
    return 0;
  }
}

bool HttpAttempt::take_header(std::string_view line) {
  HttpHead& head = response_.head;
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    const std::string name = ascii_lower(line.substr(0, colon));
    const std::string_view value = trim(line.substr(colon + 1));
    if (name == "content-length") head.content_length = parse_number(value);
    if (name == "content-range") head.content_range = value;
    if (name == "content-type") head.content_type = value;
    if (name == "etag") head.etag = value;
    if (name == "last-modified") head.last_modified = value;
    if (name == "date") head.date = value;
    if (name == "x-amz-bucket-region") head.bucket_region = value;
  }
  if (!trim(line).empty()) return true;

  head.status = static_cast<int>(info_of_handle<long>(handle(), CURLINFO_RESPONSE_CODE));
  if (!head.is_success() || !transfer_->request.accept) return true;
  const std::lock_guard lock(transfer_->mutex);
  if (transfer_->is_cancelled) return false;
  destination_ = transfer_->request.accept(head);
  return true;
}

bool HttpAttempt::take_body(std::string_view piece) {
  const std::uint64_t offset = std::exchange(received_, received_ + piece.size());
  if (!destination_) {
    response_.is_text_truncated = received_ > transfer_->request.most_text_bytes;
    if (!response_.is_text_truncated) response_.text += piece;
    return !response_.is_text_truncated;
  }
  // Attempts of one request may overlap here. `accept` has made sure that they bring the same bytes.
  const std::lock_guard lock(transfer_->mutex);
  if (transfer_->is_cancelled || received_ > destination_->size()) return false;
  copy_bytes(bytes_of(piece), destination_->data() + offset);
  return true;
}

HttpAttempt::Outcome HttpAttempt::outcome(CURLcode result) const {
  using enum Outcome::Kind;
  if (thrown_) std::rethrow_exception(thrown_);
  if (destination_ && received_ != destination_->size())
    return {kTransient, fmt::format("the answer had {} bytes, and should have {}", received_, destination_->size()),
            EIO};
  if (result != CURLE_OK && !response_.is_text_truncated) return outcome_of_failure(result);

  const int status = response_.head.status;
  if (const char* const target = info_of_handle<char*>(handle(), CURLINFO_REDIRECT_URL); target != nullptr)
    return {kRedirected, target};
  const bool is_throttled = status == 429 || status == 503;
  if (!is_throttled && status != 408 && (status / 100 != 5 || status == 501)) return {kAnswered};
  return {is_throttled ? kThrottled : kTransient,
          fmt::format("the server answered {}{}", status, is_throttled ? ", which asks for fewer requests" : ""),
          is_throttled ? EAGAIN : EREMOTEIO, Seconds(info_of_handle<curl_off_t>(handle(), CURLINFO_RETRY_AFTER))};
}

// libcurl's detailed message may quote a URL or a proxy's password, so it is used only for certificates.
HttpAttempt::Outcome HttpAttempt::outcome_of_failure(CURLcode result) const {
  using enum Outcome::Kind;
  const std::string cause = fmt::format("{} at {}", curl_easy_strerror(result), Url(url_).host);
  if (const long status = info_of_handle<long>(handle(), CURLINFO_HTTP_CONNECTCODE); status / 100 == 4)
    return {kFatal, fmt::format("the proxy answered {} for {}", status, Url(url_).host), EACCES};
  switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return {kFatal,
              fmt::format("the certificate of {} cannot be verified ({}). SSL_CERT_FILE, or for S3 AWS_CA_BUNDLE, "
                          "names the certificates to trust",
                          Url(url_).host, details_.data()),
              EACCES};
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
      return {kFatal, cause, EINVAL};
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
      return {kUnreachable, cause, EHOSTUNREACH};
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
      return {kUnreachable, cause, ECONNREFUSED};
    default:
      return {kTransient, cause, result == CURLE_OPERATION_TIMEDOUT ? ETIMEDOUT : ECONNRESET};
  }
}

}  // namespace dlfeed::io
