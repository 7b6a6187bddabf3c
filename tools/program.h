#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "dlfeed/open.h"

namespace dlfeed::tools {

/// What all our programs share: the options for opening datasets, `--json`, signals, and the exit codes.
class Program {
 public:
  Program(const std::string& name, const std::string& description, const std::string& examples);

  /// For the program's own options.
  CLI::App& app() { return app_; }

  /// Parses, and calls `body`. Returns 0, 1 for a failure, or 2 for wrong usage, which an ArgumentError is.
  int run(int argc, char** argv, const std::function<void()>& body);

  /// The options that the flags have set. They show the progress of a long scan, until their last copy is destroyed.
  OpenOptions open_options() const;
  bool wants_json() const { return json_; }

 private:
  OpenOptions open_options_;
  CLI::App app_;
  bool json_ = false;
};

/// From now on the first Ctrl-C or SIGTERM only takes note, so that the program can tidy up. A second ends it at once.
void defer_signals();

bool is_signalled();
/// Throws if such a signal has come. `Program::run` then ends the process by that signal, as shells expect.
void stop_if_signalled();

/// Throws unless `path` has one of the extensions, and lies in a folder that can be written. Call it before the work.
void check_can_write(const std::filesystem::path& path, const std::vector<std::string>& extensions);
void write_file(const std::filesystem::path& path, std::string_view content);

/// The first path, and how many follow.
std::string title_of(const std::vector<std::string>& paths);

/// Prints on standard output. Bytes that are not UTF-8 become U+FFFD.
void print_json(const nlohmann::ordered_json& json);

}  // namespace dlfeed::tools
