#include "io/remote/s3_answers.h"

#include <curl/curl.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cctype>

#include "core/fail.h"
#include "core/text.h"
#include "io/remote/object_store.h"
#include "io/remote/percent_encoding.h"
#include "io/url.h"

namespace dlfeed::io {
namespace {

/// A region becomes a part of a host's name, and a code of a message. Empty unless it is letters, digits and `also`.
std::string if_plain_word(const std::string& text, std::string_view also) {
  const auto is_plain = [&](char each) {
    return std::isalnum(static_cast<unsigned char>(each)) != 0 || also.find(each) != std::string_view::npos;
  };
  return std::ranges::all_of(text, is_plain) && text.size() <= 64 ? text : "";
}

}  // namespace

ListingPage parse_s3_listing(const std::string& folder, std::string_view prefix, std::string xml) {
  pugi::xml_document document;
  const bool is_parsed =
      document.load_buffer_inplace(xml.data(), xml.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  const pugi::xml_node result = document.child("ListBucketResult");
  if (!result) fail_io(EPROTO, "Cannot list {}: the answer is not S3's. Check endpoint_url.", folder);
  if (!is_parsed) throw StorageError("Cannot list " + folder, EREMOTEIO);

  ListingPage page;
  if (result.child("IsTruncated").text().as_bool()) {
    page.next_token = result.child_value("NextContinuationToken");
    if (page.next_token.empty()) fail_io(EPROTO, "Cannot list {}: the server lacks ListObjectsV2.", folder);
  }
  const bool is_encoded = std::string_view(result.child_value("EncodingType")) == "url";
  const auto name_of_key = [&](std::string key) {
    if (is_encoded) std::ranges::replace(key, '+', ' ');
    if (is_encoded) key = percent_decoded(key);
    if (!key.starts_with(prefix)) fail_io(EPROTO, "Cannot list {}: the server names keys outside it.", folder);
    return key.substr(prefix.size());
  };
  for (const pugi::xml_node object : result.children("Contents")) {
    page.entries.push_back({name_of_key(object.child_value("Key")),
                            {.type = FileType::kFile,
                             .size = object.child("Size").text().as_ullong(),
                             .tag = tag_of_etag(object.child_value("ETag"))}});
  }
  for (const pugi::xml_node common : result.children("CommonPrefixes")) {
    const std::string name = name_of_key(common.child_value("Prefix"));
    page.entries.push_back({name.substr(0, name.find('/')), {.type = FileType::kFolder}});
  }
  return page;
}

S3Refusal::S3Refusal(const HttpResponse& response) : status(response.head.status), server_time(response.head.date) {
  pugi::xml_document document;
  document.load_buffer(response.text.data(), response.text.size());
  const pugi::xml_node error = document.child("Error");
  code = if_plain_word(error.child_value("Code"), ".");
  region = if_plain_word(
      response.head.bucket_region.empty() ? error.child_value("Region") : response.head.bucket_region, "-");
}

bool S3Refusal::is_of_credentials() const {
  return code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "InvalidToken" ||
         code == "InvalidTokenId" || code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch";
}

bool S3Refusal::is_of_region(const std::string& asked) const {
  return status == 301 || code == "IllegalLocationConstraintException" || code == "InvalidRegion" ||
         (status == 400 && !region.empty() && region != asked);
}

void S3Refusal::fail_for(const std::string& path, const std::string& asked_region, bool is_signed) const {
  const auto fail_because = [&](int number, const std::string& cause, std::string_view advice = "") {
    fail_io(number, "Cannot read {}: {} ({}{}{}).{}{}", path, cause, status, code.empty() ? "" : " ", code,
            advice.empty() ? "" : " ", advice);
  };
  if (is_of_region(asked_region)) {
    fail_because(EINVAL,
                 fmt::format("its bucket is in {}, and not in '{}'",
                             region.empty() ? "another region" : fmt::format("the region '{}'", region), asked_region),
                 "Set `region` in storage_options, or AWS_REGION.");
  }
  if (code == "RequestTimeTooSkewed") {
    const std::time_t theirs = curl_getdate(server_time.c_str(), nullptr);
    fail_because(EINVAL,
                 theirs < 0 ? "this machine's clock is too far from the server's"
                            : fmt::format("this machine's clock is {} s off the server's",
                                          std::abs(std::time(nullptr) - theirs)),
                 "Set the clock right.");
  }
  if (code == "NoSuchBucket") fail_because(ENOENT, "there is no such bucket");
  if (status == 404) fail_because(ENOENT, "there is no such object");
  if (is_of_credentials())
    fail_because(EACCES, "the server denies access, because the credentials are wrong or have expired");
  if (code == "InvalidObjectState") fail_because(EACCES, "the object is archived", "Restore it first.");
  if (status == 401 || status == 403) {
    fail_because(EACCES, "the server denies access",
                 is_signed
                     ? "The credentials need s3:GetObject and s3:ListBucket; without the second, a missing object "
                       "is denied too."
                     : "The request was not signed, because `anon` is set.");
  }
  fail_io(EPROTO, "Cannot read {}: the server answered {} {}.", path, status, code);
}

}  // namespace dlfeed::io
