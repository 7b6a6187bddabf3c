#include "io/remote/aws_signature.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "core/fail.h"

namespace dlfeed::io {
namespace {

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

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

std::vector<std::string> signature_headers(SignedParts parts, const AwsCredentials& credentials,
                                           const std::string& region, std::chrono::system_clock::time_point now) {
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)));
  const std::string day = time.substr(0, time.find('T'));
  const std::string body_hash = sha256_in_hex(parts.body);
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
  const Digest key = hmac(hmac(hmac(hmac(bytes_of("AWS4" + credentials.secret_key), day), region), "s3"), "aws4_request");
  const Digest signature =
      hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_in_hex(bytes_of(canonical_request))));
  lines.push_back(fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                              credentials.access_key, scope, names, hex_of(signature)));
  return lines;
}

}  // namespace dlfeed::io
