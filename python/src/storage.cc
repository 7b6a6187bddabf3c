#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "dlfeed/remote.h"
#include "io/url.h"
#include "python/src/bindings.h"
#include "python/src/python_file_system.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

/// `function` returns the two keys, the token, and the seconds since 1970 at which they expire or None.
void set_credentials(StorageOptions& options, nb::object function) {
  options.credentials = [shared = share(std::move(function))] {
    using Parts = std::tuple<std::string, std::string, std::string, std::optional<std::time_t>>;
    const Gil gil;
    const auto [access_key, secret_key, token, expires] =
        nb::cast<Parts>(call_for_io("botocore cannot supply AWS credentials", shared.get()));
    return AwsCredentials{access_key, secret_key, token,
                          expires ? std::optional(std::chrono::system_clock::from_time_t(*expires)) : std::nullopt};
  };
}

}  // namespace

void bind_storage(nb::module_& module) {
  const nb::class_<FileSystemHandle> file_system(module, "FileSystem");
  nb::class_<StorageOptions>(module, "StorageOptions")
      .def(nb::init<>())
      .def_rw("endpoint_url", &StorageOptions::endpoint_url)
      .def_rw("region", &StorageOptions::region)
      .def_rw("profile", &StorageOptions::profile)
      .def_rw("anon", &StorageOptions::anon)
      .def_rw("headers", &StorageOptions::headers)
      .def("set_credentials", set_credentials, "function"_a);
  module.def(
      "remote_file_system",
      [](const std::vector<std::filesystem::path>& urls, const StorageOptions& options) {
        return FileSystemHandle{remote_file_system({urls.begin(), urls.end()}, options)};
      },
      "urls"_a, "options"_a);
  module.def(
      "python_file_system", [](nb::object adapter) { return FileSystemHandle{python_file_system(std::move(adapter))}; },
      "adapter"_a);
  module.def(
      "scheme_of", [](const std::filesystem::path& path) { return io::scheme_of(path.native()); }, "path"_a);
  module.def(
      "without_secrets",
      [](const std::filesystem::path& path) { return name_to_python(io::without_secrets(path.native())); }, "path"_a);
}

}  // namespace dlfeed::python
