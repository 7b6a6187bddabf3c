#include "tools/program.h"

#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>

#include "core/fail.h"
#include "core/text.h"
#include "dlfeed/version.h"
#include "io/url.h"
#include "tools/open_flags.h"
#include "tools/progress.h"

namespace dlfeed::tools {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

std::atomic<int> pending_signal = 0;

std::string version_text(const std::string& program) {
  std::string built;
  std::string left_out;
  for (const Component& each : components()) (each.is_built ? built : left_out).append(" ").append(each.name);
  return fmt::format("{} {}\nWith: lmdb hdf5 jpeg zstd gzip{}{}{}", program, version(), built,
                     left_out.empty() ? "" : "\nWithout:", left_out);
}

}  // namespace

Program::Program(const std::string& name, const std::string& description, const std::string& examples)
    : app_(description, name) {
  app_.footer("Examples:\n" + examples);
  app_.set_version_flag("--version", version_text(name));
  app_.add_flag("--json", json_, "Print the result as JSON");
  add_open_flags(app_, open_options_);
}

int Program::run(int argc, char** argv, const std::function<void()>& body) {
  // A limit on file size is then an error that can be reported.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  const auto report = [&](const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", app_.get_name(), printable(error.what()));
  };
  try {
    app_.parse(argc, argv);
    body();
    return std::fflush(stdout) == 0 ? 0 : kFailure;
  } catch (const CLI::ParseError& error) {
    return app_.exit(error) == 0 ? 0 : kWrongUsage;
  } catch (const ArgumentError& error) {
    report(error);
    return kWrongUsage;
  } catch (const std::exception& error) {
    static_cast<void>(std::fflush(stdout));
    report(error);
    if (pending_signal != 0) static_cast<void>(std::raise(pending_signal));
    return kFailure;
  }
}

OpenOptions Program::open_options() const {
  OpenOptions options = open_options_;
  options.progress = [progress = std::make_shared<ProgressBar>()](const Progress& now) {
    progress->show(fmt::format("Opening: {} entries so far", now.done));
  };
  return options;
}

void defer_signals() {
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int number) { pending_signal = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(signal, &action, nullptr);
  }
}

bool is_signalled() { return pending_signal != 0; }

void stop_if_signalled() {
  if (pending_signal != 0) fail("Interrupted. Nothing was written.");
}

void check_can_write(const std::filesystem::path& path, const std::vector<std::string>& extensions) {
  // A forgotten name would otherwise make the dataset that follows the option its file.
  if (std::ranges::count(extensions, ascii_lower(path.extension().native())) == 0)
    fail<ArgumentError>("The name of {} must end in {}.", path.string(), extensions[0]);
  if (access(std::filesystem::absolute(path).parent_path().c_str(), W_OK) != 0) fail_to("write", path.native(), errno);
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::ofstream file(path, std::ios::binary);
  (file << content).flush();
  if (!file) fail_to("write", path.native(), errno);
}

std::string title_of(const std::vector<std::string>& paths) {
  const std::string first = io::without_secrets(paths[0]);
  return paths.size() == 1 ? first : fmt::format("{} and {} more", first, paths.size() - 1);
}

void print_json(const nlohmann::ordered_json& json) {
  fmt::print("{}\n", json.dump(2, ' ', true, nlohmann::ordered_json::error_handler_t::replace));
}

}  // namespace dlfeed::tools
