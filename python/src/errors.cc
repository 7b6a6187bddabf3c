#include <nanobind/stl/string.h>

#include "core/text.h"
#include "dlfeed/error.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"

namespace dlfeed::python {
namespace {

nb::object in_errors_module(const char* name) { return nb::module_::import_("dlfeed.errors").attr(name); }

nb::object message_to_python(std::string_view message) { return nb::cast(printable(message)); }

void set_exception(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

/// `maker` names a class or a function of `dlfeed.errors`, which gets the message and the `arguments`.
template <typename... Arguments>
void set_error(const char* maker, const Error& error, Arguments... arguments) {
  const nb::object message = message_to_python(error.what());
  try {
    std::rethrow_if_nested(error);
  } catch (const PythonError& cause) {
    return set_exception(in_errors_module("_from_callable")(cause.exception(), message));
  } catch (const std::exception&) {
    // Its words are in the message already.
  }
  set_exception(in_errors_module(maker)(message, arguments...));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const PythonError& error) {
    set_exception(error.exception());
  } catch (const ArgumentError& error) {
    set_error("ArgumentError", error);
  } catch (const IndexError& error) {
    set_error("IndexError", error);
  } catch (const SampleError& error) {
    set_error("SampleError", error);
  } catch (const IoError& error) {
    set_error("_io_error", error, error.code());
  } catch (const TimeoutError& error) {
    set_error("TimeoutError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  }
}

}  // namespace

void bind_errors(nb::module_& module) {
  module.def(
      "printable",
      [](const nb::bytes& text) {
        return printable({text.c_str(), text.size()});
      },
      nb::arg("text"));
  nb::register_exception_translator(translate);
  set_warning_handler([](const std::string& message) {
    const Gil gil;
    call(in_errors_module("_warn"), {message_to_python(message)});
  });
}

}  // namespace dlfeed::python
