#include "dlfeed/error.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"

namespace dlfeed::python {
namespace {

nb::object in_errors_module(const char* name) { return nb::module_::import_("dlfeed.errors").attr(name); }

/// A file's name need not be UTF-8.
nb::object message_to_python(std::string_view message) {
  return nb::steal(PyUnicode_DecodeUTF8(message.data(), static_cast<Py_ssize_t>(message.size()), "backslashreplace"));
}

void set_exception(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

void set_error(const char* type, const Error& error) {
  const nb::object message = message_to_python(error.what());
  try {
    std::rethrow_if_nested(error);
  } catch (const PythonError& cause) {
    return set_exception(in_errors_module("_from_callable")(cause.exception(), message));
  } catch (const std::exception&) {
    // Its words are in the message already.
  }
  PyErr_SetObject(in_errors_module(type).ptr(), message.ptr());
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
    set_error("IoError", error);
  } catch (const TimeoutError& error) {
    set_error("TimeoutError", error);
  } catch (const Error& error) {
    set_error("Error", error);
  }
}

}  // namespace

void bind_errors(nb::module_& /*module*/) {
  nb::register_exception_translator(translate);
  set_warning_handler([](const std::string& message) {
    const Gil gil;
    call(in_errors_module("_warn"), {message_to_python(message)});
  });
}

}  // namespace dlfeed::python
