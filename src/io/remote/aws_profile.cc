#include "io/remote/aws_profile.h"

// Without the first, Debian's copy of the header would need a library, which others lack.
#define SI_IMPLEMENTATION
#define SI_NO_CONVERSION
#include <SimpleIni.h>

#include "core/environment.h"
#include "core/fail.h"

namespace dlfeed::io {
namespace {

using IniFile = CSimpleIniCaseA;

/// A file that cannot be read stays empty.
void load_aws_file(IniFile& file, const char* variable, std::string_view usual_path) {
  std::string path(environment_variable(variable).value_or(usual_path));
  if (path.starts_with("~/")) path.replace(0, 1, environment_variable("HOME").value_or(""));
  file.SetMultiKey();
  file.LoadFile(path.c_str());
}

/// The section's names and values, in the order of the file. Indentation is lost.
std::vector<std::pair<std::string, std::string>> lines_of(const IniFile& file, const std::string& section) {
  std::map<int, std::pair<std::string, std::string>> by_order;
  if (const auto* const settings = file.GetSection(section.c_str())) {
    for (const auto& [name, value] : *settings) by_order[name.nOrder] = {name.pItem, value};
  }
  std::vector<std::pair<std::string, std::string>> lines;
  lines.reserve(by_order.size());
  for (auto& [order, line] : by_order) lines.push_back(std::move(line));
  return lines;
}

}  // namespace

AwsProfile::AwsProfile(const std::string& name)
    : name_(name.empty() ? environment_variable("AWS_PROFILE").value_or("default") : name) {
  IniFile config;
  IniFile credentials;
  load_aws_file(config, "AWS_CONFIG_FILE", "~/.aws/config");
  load_aws_file(credentials, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  const std::string section =
      name_ == "default" && !config.SectionExists("profile default") ? name_ : "profile " + name_;
  if (name_ != "default" && !config.SectionExists(section.c_str()) && !credentials.SectionExists(name_.c_str()))
    fail<ArgumentError>("There is no AWS profile '{}' in the config file or the credentials file.", name_);
  for (const auto& [setting, value] : lines_of(config, section)) settings_[setting] = value;
  for (const auto& [setting, value] : lines_of(credentials, name_)) settings_[setting] = value;

  // In a section of services, a name with no value starts the settings of that service.
  std::string service;
  for (const auto& [setting, value] : lines_of(config, "services " + (*this)["services"])) {
    if (value.empty()) service = setting;
    if (service == "s3" && setting == "endpoint_url") settings_[setting] = value;
  }
}

std::string AwsProfile::operator[](const std::string& setting) const {
  const auto found = settings_.find(setting);
  return found != settings_.end() ? found->second : "";
}

}  // namespace dlfeed::io
