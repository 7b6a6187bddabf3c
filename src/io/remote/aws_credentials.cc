#include "io/remote/aws_credentials.h"

#include <nlohmann/json.hpp>

#include <cstdio>
#include <ctime>

#include "core/environment.h"
#include "core/fail.h"
#include "core/handle.h"
#include "io/remote/aws_profile.h"

namespace dlfeed::io {
namespace {

using std::chrono::system_clock;

/// Such as "2030-01-31T12:00:00.5+01:00". Empty if it is malformed.
std::optional<system_clock::time_point> parse_iso_time(const std::string& text) {
  std::tm time{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  std::tm zone{};
  strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
  // The clock's nanoseconds end in the year 2262.
  return system_clock::from_time_t(std::clamp<std::time_t>(timegm(&time) - zone.tm_gmtoff, 0, std::time_t{1} << 33));
}

AwsCredentials run_credential_process(const AwsProfile& profile) {
  const std::string subject = fmt::format("The credential_process of the AWS profile '{}'", profile.name());
  Handle<std::FILE, pclose> output(popen(profile["credential_process"].c_str(), "re"));
  if (!output) fail_io(errno, "{} cannot be started.", subject);
  // The parser's exceptions would quote the output.
  const auto json = nlohmann::json::parse(output.get(), nullptr, /*allow_exceptions=*/false);
  if (pclose(output.release()) > 0) fail_io(EACCES, "{} has failed.", subject);
  const auto text_at = [&](const char* name) {
    return json.contains(name) && json[name].is_string() ? json[name].get<std::string>() : "";
  };
  AwsCredentials credentials = {text_at("AccessKeyId"), text_at("SecretAccessKey"), text_at("SessionToken"),
                                parse_iso_time(text_at("Expiration"))};
  if (credentials.access_key.empty() || credentials.secret_key.empty())
    fail_io(EACCES, "{} has not printed JSON with an AccessKeyId and a SecretAccessKey.", subject);
  return credentials;
}

/// In the order of AWS's own tools: a profile that the caller names comes before the variables.
AwsCredentials standard_credentials(const std::string& profile_name) {
  const auto variable = [](const char* name) { return std::string(environment_variable(name).value_or("")); };
  if (profile_name.empty() && environment_variable("AWS_ACCESS_KEY_ID"))
    return {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")};
  const AwsProfile profile(profile_name);
  if (!(profile["role_arn"] + profile["sso_session"] + profile["sso_start_url"]).empty()) {
    fail_io(
        EACCES,
        "The AWS profile '{0}' uses a role or single sign-on, which needs botocore in Python. Or use a profile with "
        "`credential_process = aws configure export-credentials --profile {0}`.",
        profile.name());
  }
  if (profile["aws_access_key_id"].empty() && !profile["credential_process"].empty())
    return run_credential_process(profile);
  return {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]};
}

/// Five minutes before the end, but never before half of the time that is left.
system_clock::time_point time_to_renew(const AwsCredentials& credentials) {
  const system_clock::time_point now = system_clock::now();
  if (!credentials.expires) return system_clock::time_point::max();
  return std::max({*credentials.expires - std::chrono::minutes(5), now + (*credentials.expires - now) / 2,
                   now + std::chrono::milliseconds(250)});
}

}  // namespace

AwsCredentials CredentialCache::fetch() const {
  AwsCredentials credentials = provider_ ? provider_() : standard_credentials(profile_);
  for (std::string* part : {&credentials.access_key, &credentials.secret_key, &credentials.session_token}) {
    *part = std::string(trim(*part));
    if (part->find_first_of("\r\n") != std::string::npos) fail_io(EACCES, "The AWS credentials hold a line break.");
  }
  if (credentials.access_key.empty() || credentials.secret_key.empty()) {
    fail_io(EACCES,
            "There are no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a `profile` in "
            "storage_options. For a public bucket, set `anon` there.");
  }
  return credentials;
}

AwsCredentials CredentialCache::get() const {
  State& state = state_.get();
  const std::lock_guard lock(state.mutex);
  if (state.credentials && system_clock::now() < state.renew_at) return *state.credentials;
  try {
    state.credentials = fetch();
    state.fetched = std::chrono::steady_clock::now();
  } catch (const Error&) {
    // Those at hand serve until they expire.
    if (!state.credentials || state.credentials->expires <= system_clock::now()) throw;
  }
  state.renew_at = time_to_renew(*state.credentials);
  return *state.credentials;
}

void CredentialCache::reject(detail::TimePoint signed_at) const {
  State& state = state_.get();
  const std::lock_guard lock(state.mutex);
  if (state.fetched <= signed_at) state.credentials.reset();
}

}  // namespace dlfeed::io
