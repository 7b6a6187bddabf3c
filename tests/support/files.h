#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

/// A new folder, which goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "dlfeed-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("Cannot make " + path_);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path() / name; }

 private:
  std::string path_;
};

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

inline void write_file(const std::filesystem::path& path, const std::string& content) {
  std::filesystem::create_directories(path.parent_path());
  std::filesystem::remove(path);  // Some file systems flush a file that is truncated and written again.
  std::ofstream(path, std::ios::binary) << content;
}

/// A number from one of the kernel's lists, such as "rchar:" in /proc/self/io.
inline std::uint64_t kernel_figure(const std::string& file, const std::string& name) {
  const std::string list = read_file(file);
  return std::stoull(list.substr(list.find(name) + name.size()));
}

/// All that this process has read, from any file.
inline std::uint64_t bytes_read_so_far() { return kernel_figure("/proc/self/io", "rchar:"); }
