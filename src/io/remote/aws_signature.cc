#include "io/remote/aws_signature.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "core/fail.h"

namespace dlfeed::io {
namespace {

using Digest = AwsSigner::Digest;

std::string hex_of(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

std::string sha256_in_hex(Bytes bytes) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return hex_of(digest);
}

Digest hmac(Bytes key, std::string_view text) {
  Digest digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
           text.size(), digest.data(), nullptr) == nullptr)
    fail("OpenSSL cannot sign a request to S3.");
  return digest;
}

Digest hmac(const Digest& key, std::string_view text) { return hmac(std::as_bytes(std::span(key)), text); }

}  // namespace

Digest AwsSigner::key_for(const std::string& secret, const std::string& day, const std::string& region) const {
  LatestKey& latest = latest_.get();
  const std::lock_guard lock(latest.mutex);
  if (std::string made_from = fmt::format("{}/{}/{}", day, region, secret); made_from != latest.made_from) {
    latest.key = hmac(hmac(hmac(hmac(bytes_of("AWS4" + secret), day), region), "s3"), "aws4_request");
    latest.made_from = std::move(made_from);
  }
  return latest.key;
}

std::vector<std::string> AwsSigner::sign(SignedParts parts, const AwsCredentials& credentials,
                                         const std::string& region, std::chrono::system_clock::time_point now) const {
  constexpr const char* kHashOfNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)));
  const std::string day = time.substr(0, time.find('T'));
  const std::string body_hash = parts.body.empty() ? kHashOfNothing : sha256_in_hex(parts.body);
  parts.headers.insert({{"host", parts.host}, {"x-amz-content-sha256", body_hash}, {"x-amz-date", time}});
  if (!credentials.session_token.empty()) parts.headers["x-amz-security-token"] = credentials.session_token;

  std::vector<std::string> lines;
  std::string canonical_headers;
  std::string names;
  for (const auto& [name, value] : parts.headers) {
    if (name.starts_with("x-amz-")) lines.push_back(fmt::format("{}: {}", name, value));
    canonical_headers += fmt::format("{}:{}\n", name, value);
    names.append(names.empty() ? "" : ";").append(name);
  }
  const std::string canonical_request =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", parts.method, parts.path, parts.query, canonical_headers, names, body_hash);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  const Digest key = key_for(credentials.secret_key, day, region);
  const Digest signature =
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_in_hex(bytes_of(canonical_request))));
  lines.push_back(fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                              credentials.access_key, scope, names, hex_of(signature)));
  return lines;
}

}  // namespace dlfeed::io
