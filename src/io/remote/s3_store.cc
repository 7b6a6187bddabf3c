#include "io/remote/s3_store.h"

#include <algorithm>

#include "core/environment.h"
#include "core/fail.h"
#include "core/threads.h"
#include "io/remote/aws_profile.h"
#include "io/remote/percent_encoding.h"
#include "io/remote/s3_answers.h"

namespace dlfeed::io {
namespace {

constexpr std::size_t kLargestS3Listing = std::size_t{64} << 20;

/// The option, or else the first of the variables that is set, or else the profile's setting.
std::string setting_of(const std::string& option, std::initializer_list<const char*> variables,
                       const std::string& in_profile) {
  if (!option.empty()) return option;
  for (const char* name : variables) {
    if (const auto value = environment_variable(name)) return std::string(*value);
  }
  return in_profile;
}

Url parse_endpoint(const std::string& text) {
  if (!is_web_url(text)) fail<ArgumentError>("The endpoint_url for S3 must start with http:// or https://.");
  Url url(text);
  if (url.path.ends_with('/')) url.path.pop_back();
  // The Host header, which is signed, leaves the usual port out.
  if (url.host.ends_with(url.scheme == "https" ? ":443" : ":80")) url.host.erase(url.host.rfind(':'));
  return url;
}

bool is_made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

bool can_be_in_host_name(std::string_view text) { return is_made_of(text, "abcdefghijklmnopqrstuvwxyz0123456789-"); }

/// Leaves out the empty objects that stand for folders, and warns of names that no path can hold.
void drop_unusable_names(const std::string& folder, ListingPage& page) {
  std::erase_if(page.entries, [&](const ListingPage::Entry& entry) {
    if (!entry.name.empty() && entry.name != "." && entry.name != "..") return false;
    if (entry.info.type == FileType::kFolder || entry.info.size != 0)
      warn_later(fmt::format("{}/ holds the name '{}', which no path can have. It is left out.", folder, entry.name));
    return true;
  });
}

}  // namespace

S3Store::S3Store(const StorageOptions& options) {
  const AwsProfile profile(options.profile);
  const std::string endpoint =
      setting_of(options.endpoint_url, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, profile["endpoint_url"]);
  if (!endpoint.empty()) endpoint_ = parse_endpoint(endpoint);
  region_ = setting_of(options.region, {"AWS_REGION", "AWS_DEFAULT_REGION"}, profile["region"]);
  if (!region_.empty() && !endpoint_ && !can_be_in_host_name(region_))
    fail<ArgumentError>("'{}' is not the name of an AWS region.", region_);
  ca_bundle_ = setting_of("", {"AWS_CA_BUNDLE"}, profile["ca_bundle"]);
  ca_bundle_ = setting_of(ca_bundle_, {"SSL_CERT_FILE"}, "");
  if (!options.anon) credentials_.emplace(options);
}

std::string S3Store::region_of(const std::string& bucket) const {
  if (!region_.empty()) return region_;
  LearntRegions& learnt = learnt_regions_.get();
  const std::lock_guard lock(learnt.mutex);
  return learnt.of_bucket.try_emplace(bucket, "us-east-1").first->second;
}

HttpRequest S3Store::signed_request(const std::string& subject, SignedParts parts) const {
  const std::string bucket = Url(subject).host;
  if (bucket.empty()) fail<ArgumentError>("{} names no bucket.", subject);
  const std::string region = region_of(bucket);
  parts.host = endpoint_ ? endpoint_->host
                         : fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificate does not cover a bucket with a dot in its name.
  if (!endpoint_ && can_be_in_host_name(bucket)) {
    parts.host.insert(0, bucket + '.');
    if (parts.path.empty()) parts.path = "/";
  } else {
    parts.path.insert(0, fmt::format("{}/{}", endpoint_ ? endpoint_->path : "", percent_encoded(bucket)));
  }
  HttpRequest request = {.subject = subject,
                         .url = fmt::format("{}://{}{}{}{}", endpoint_ ? endpoint_->scheme : "https", parts.host,
                                            parts.path, parts.query.empty() ? "" : "?", parts.query),
                         .ca_bundle = ca_bundle_};
  if (credentials_) {
    const AwsCredentials credentials = credentials_->get();
    request.private_headers = signer_.sign(std::move(parts), credentials, region, std::chrono::system_clock::now());
  }
  return request;
}

HttpRequest S3Store::request_for(const std::string& path, std::optional<Extent> range) const {
  SignedParts parts = {.method = "GET", .host = {}, .path = percent_encoded_path(Url(path).path)};
  if (range) parts.headers["range"] = fmt::format("bytes={}-{}", range->offset, range->end() - 1);
  HttpRequest request = signed_request(path, std::move(parts));
  request.range = range;
  return request;
}

void S3Store::put(const std::string& path, Bytes content) const {
  const HttpResponse response = send([&] {
    HttpRequest request = signed_request(
        path, {.method = "PUT", .host = {}, .path = percent_encoded_path(Url(path).path), .body = content});
    request.upload = content;
    return request;
  });
  if (response.head.is_success()) return;
  fail_io(EACCES, "Cannot write {}: the server answered {} {}.", path, response.head.status, S3Refusal(response).code);
}

bool S3Store::learns_from(const std::string& path, const HttpResponse& refusal, detail::TimePoint sent) const {
  const S3Refusal reason(refusal);
  if (credentials_ && reason.is_of_credentials()) {
    credentials_->reject(sent);
    return true;
  }
  if (!region_.empty() || reason.region.empty() || !reason.is_of_region("us-east-1")) return false;
  LearntRegions& learnt = learnt_regions_.get();
  const std::lock_guard lock(learnt.mutex);
  learnt.of_bucket[Url(path).host] = reason.region;
  return true;
}

void S3Store::fail_on_refusal(const std::string& path, const HttpResponse& response) const {
  S3Refusal(response).fail_for(path, region_of(Url(path).host), credentials_.has_value());
}

FileInfo S3Store::look_up(const std::string& path) const {
  constexpr FileInfo kFolder = {.type = FileType::kFolder};
  if (Url(path).path.empty()) return kFolder;
  const HttpResponse response = probe(path);
  const std::optional<FileInfo> object = info_in_probe(path, response.head);
  // Some tools mark a folder with an empty object of its name.
  if (object && object->size != 0) return *object;
  const S3Refusal refusal(response);
  const bool is_missing = refusal.status == 404 && refusal.code != "NoSuchBucket";
  if (!object && !is_missing && refusal.code != "AccessDenied") fail_on_refusal(path, response);
  try {
    if (ListingPage page = fetch_page(path, ""); !page.entries.empty() || !page.next_token.empty()) {
      remember_first_page(path, std::move(page));
      return kFolder;
    }
  } catch (const IoError& error) {
    if (error.code() != EACCES) throw;
  }
  if (!object && !is_missing) fail_on_refusal(path, response);
  return object.value_or(FileInfo());
}

ListingPage S3Store::list_objects(const std::string& folder, Query query) const {
  const std::string prefix = (Url(folder).path + '/').substr(1);
  query.insert({{"encoding-type", "url"}, {"list-type", "2"}, {"prefix", prefix}});
  if (const auto after = query.find("start-after"); after != query.end() && !after->second.empty())
    after->second.insert(0, prefix);
  std::string text;
  for (const auto& [name, value] : query) {
    if (!value.empty()) text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, percent_encoded(value));
  }
  HttpResponse response = send([&] {
    HttpRequest request = signed_request(folder, {.method = "GET", .host = {}, .path = {}, .query = text});
    request.most_text_bytes = kLargestS3Listing;
    return request;
  });
  if (!response.head.is_success()) fail_on_refusal(folder, response);
  return parse_s3_listing(folder, prefix, std::move(response.text));
}

ListingPage S3Store::fetch_page(const std::string& folder, const std::string& token) const {
  ListingPage page = list_objects(folder, {{"continuation-token", token}, {"delimiter", "/"}});
  drop_unusable_names(folder, page);
  return page;
}

std::vector<ListingPage::Entry> S3Store::list_between(const std::string& folder, const std::string& after,
                                                      const std::string& last) const {
  std::vector<ListingPage::Entry> entries;
  for (Query query = {{"start-after", after}};;) {
    ListingPage page = list_objects(folder, query);
    for (ListingPage::Entry& entry : page.entries) {
      if (!last.empty() && entry.name > last) return entries;
      entries.push_back(std::move(entry));
    }
    if (page.next_token.empty()) return entries;
    query = {{"continuation-token", page.next_token}};
  }
}

// The keys of all folders are listed as one run, cut where pages are likely to end.
void S3Store::prefetch_listings(const std::string& folder, std::span<const std::string> earlier_files) const {
  constexpr std::size_t kKeysInPiece = 950;
  constexpr std::size_t kListingsAtOnce = 64;
  const std::string root = normal_url(folder);
  std::vector<std::vector<ListingPage::Entry>> pieces(earlier_files.size() / kKeysInPiece + 1);
  const auto end_of = [&](std::size_t piece) {
    return piece + 1 < pieces.size() ? earlier_files[(piece + 1) * kKeysInPiece - 1] : "";
  };
  for_each_waiting(
      pieces.size(), kListingsAtOnce,
      [&](std::size_t piece) {
        pieces[piece] = list_between(root, piece == 0 ? "" : end_of(piece - 1), end_of(piece));
      },
      [] {});

  std::map<std::string, ListingPage> pages = {{root, {}}};
  for (std::vector<ListingPage::Entry>& piece : pieces) {
    for (const auto& [key, info] : std::exchange(piece, {})) {
      const std::vector<std::string_view> names = split(key, "/");
      std::string parent = root;
      for (std::size_t depth = 0; depth + 1 < names.size(); ++depth) {
        const std::string inner = (parent + '/').append(names[depth]);
        if (pages.try_emplace(inner).second)
          pages[parent].entries.push_back({std::string(names[depth]), {.type = FileType::kFolder}});
        parent = inner;
      }
      if (!names.empty()) pages[parent].entries.push_back({std::string(names.back()), info});
    }
  }
  for (auto& [path, page] : pages) {
    drop_unusable_names(path, page);
    remember_first_page(path, std::move(page));
  }
}

}  // namespace dlfeed::io
