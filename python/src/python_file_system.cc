#include "python/src/python_file_system.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <mutex>

#include "core/fail.h"
#include "core/per_process.h"
#include "io/files.h"
#include "io/remote/object_catalog.h"
#include "io/remote/traits.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

/// The calls of the adapter. None needs the GIL.
class Adapter {
 public:
  explicit Adapter(nb::object adapter) : adapter_(share(std::move(adapter))) {}

  FileInfo info(const std::string& path, const IoContext& io = {}) const {
    const Gil gil;
    count_request(io, 0);
    return info_from(call_for_io("Cannot look for " + path, method("info"), {name_to_python(path)}));
  }

  io::ListingPage list(const std::string& folder) const {
    const Gil gil;
    io::ListingPage page = {.leaves_nothing_out = false};
    for (const nb::handle entry : call_for_io("Cannot list " + folder, method("list"), {name_to_python(folder)}))
      page.entries.push_back({std::string(view_of(entry[0]).as_text()), info_from(entry[1])});
    return page;
  }

  /// Throws unless the store gives just that many bytes. With no offset they are the whole file.
  void read(const std::string& path, std::optional<std::uint64_t> offset, std::span<std::byte> into,
            const IoContext& io) const {
    const Gil gil;
    const nb::object start = offset ? nb::cast(*offset) : nb::none();
    const nb::object end = offset ? nb::cast(*offset + into.size()) : nb::none();
    const auto bytes =
        nb::cast<nb::bytes>(call_for_io("Cannot read " + path, method("read"), {name_to_python(path), start, end}));
    count_request(io, bytes.size());
    if (bytes.size() != into.size()) {
      fail_io(ESTALE, "Cannot read {}: {} bytes came in place of {}. It has changed, or its store ignores ranges.",
              path, bytes.size(), into.size());
    }
    copy_bytes(bytes_of({bytes.c_str(), bytes.size()}), into.data());
  }

 private:
  nb::object method(const char* name) const { return nb::handle(adapter_.get()).attr(name); }

  static void count_request(const IoContext& io, std::uint64_t bytes) {
    if (io.requests != nullptr) *io.requests += {.count = 1, .bytes = bytes};
  }

  static FileInfo info_from(nb::handle info) {
    if (info.is_none()) return {};
    const auto [is_folder, size, version] = nb::cast<std::tuple<bool, std::uint64_t, std::string>>(info);
    if (is_folder) return {.type = FileType::kFolder};
    return {.type = FileType::kFile, .size = size, .tag = io::tag_of_etag(version)};
  }

  SharedObject adapter_;
};

class PythonFile final : public RandomAccessFile {
 public:
  PythonFile(const Adapter& adapter, const std::string& path, const StorageTraits& traits)
      : RandomAccessFile(path, adapter.info(path), traits), adapter_(adapter) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    if (!into.empty()) adapter_.read(path(), offset, into, io);
  }

  // fsspec does not say which version a read has come from, so the store is asked afterwards. One answer serves all
  // threads whose reads ended before it was asked for.
  void check_unchanged(const IoContext& io) const override {
    const auto read_ended = std::chrono::steady_clock::now();
    LastCheck& last = last_check_.get();
    const std::lock_guard lock(last.mutex);
    if (last.began > read_ended) return;
    const auto began = std::chrono::steady_clock::now();
    if (adapter_.info(path(), io).version() != info().version()) io::fail_on_change(path());
    last.began = began;
  }

 private:
  struct LastCheck {
    std::mutex mutex;  // Guards the time, and is held during a check.
    std::chrono::steady_clock::time_point began;
  };

  Adapter adapter_;
  PerProcess<LastCheck> last_check_;
};

class PythonFileSystem final : public FileSystem {
 public:
  explicit PythonFileSystem(nb::object adapter) : FileSystem(traits_of_threads()), adapter_(std::move(adapter)) {}

  FilePtr open(const std::string& path) const override {
    auto file = std::make_shared<PythonFile>(adapter_, path, traits());
    if (file->info().type != FileType::kFile) fail_to("open", path, file->info().exists() ? EISDIR : ENOENT);
    return file;
  }

  FileInfo stat(const std::string& path) const override {
    const std::string plain = without_last_slash(path);
    const std::optional<FileInfo> known = catalog_.get().find(plain);
    return known ? *known : catalog_.get().add(plain, adapter_.info(plain));
  }

  void list(const std::string& folder, const VisitEntry& visit) const override {
    const io::ListingPage page = adapter_.list(without_last_slash(folder));
    catalog_.get().add(without_last_slash(folder), page);
    for (const auto& [name, info] : page.entries) {
      if (!visit(name, info.type)) return;
    }
  }

  Content read_whole(const std::string& path, std::uint64_t /*known_version*/, const Allocate& allocate,
                     const IoContext& io) const override {
    const FileInfo info = stat(path);
    if (info.type != FileType::kFile) fail_to("open", path, ENOENT);
    const std::span<std::byte> bytes = allocate(info.size);
    adapter_.read(path, std::nullopt, bytes, io);
    return {bytes, info.version()};
  }

 private:
  /// Each read takes a thread, and the GIL for a part of its time.
  static StorageTraits traits_of_threads() {
    StorageTraits traits = io::remote_traits();
    traits.most_in_flight = 64;
    return traits;
  }

  static std::string without_last_slash(const std::string& path) {
    return path.ends_with('/') && path.size() > 1 && !path.ends_with("://") ? path.substr(0, path.size() - 1) : path;
  }

  Adapter adapter_;
  PerProcess<io::ObjectCatalog> catalog_;
};

}  // namespace

nb::object call_for_io(const std::string& what, nb::handle function, std::initializer_list<nb::handle> arguments) try {
  return call(function, arguments);
} catch (const PythonError& error) {
  if (PyErr_GivenExceptionMatches(error.exception().ptr(), PyExc_OSError) == 0) throw;
  const int code = nb::cast<int>(error.exception().attr("errno"));
  const std::string message = fmt::format("{}: {}", what, nb::cast<std::string>(error.exception().attr("strerror")));
  if (code == EIO) throw StorageError(message, code);
  throw IoError(message + '.', code);
}

FileSystemPtr python_file_system(nb::object adapter) { return std::make_shared<PythonFileSystem>(std::move(adapter)); }

}  // namespace dlfeed::python
