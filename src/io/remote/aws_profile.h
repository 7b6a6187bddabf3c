#pragma once

#include <map>
#include <string>

namespace dlfeed::io {

/// One profile of AWS's two files, `~/.aws/config` and `~/.aws/credentials`, as they are now.
class AwsProfile {
 public:
  /// An empty name means AWS_PROFILE's, or else "default". Throws ArgumentError if a named profile does not exist.
  explicit AwsProfile(const std::string& name);

  const std::string& name() const { return name_; }
  /// Empty if it has no such setting.
  std::string operator[](const std::string& setting) const;

 private:
  std::string name_;
  std::map<std::string, std::string> settings_;
};

}  // namespace dlfeed::io
