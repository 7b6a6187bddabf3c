#include "python/src/gil.h"

#include <unistd.h>

#include <atomic>

#include "core/fail.h"

namespace dlfeed::python {
namespace {

std::atomic<bool> interpreter_is_ending = false;

/// `python_call` is a call into C, so whatever comes out of it is the interpreter killing this thread.
template <typename Call>
auto sleep_if_killed(Call python_call) {
  try {
    return python_call();
  } catch (...) {
    while (true) pause();
  }
}

/// One more count on a thread state that we made, so that Python does not delete it after each call.
struct KeptThreadState {
  KeptThreadState() { PyGILState_Ensure(); }
  ~KeptThreadState() {
    if (interpreter_is_ending) return;
    sleep_if_killed([] {
      const PyGILState_STATE state = PyGILState_Ensure();
      // The values of `threading.local` go first. Freeing a tensor takes the GIL again, and if that happens while
      // Python 3.11 deletes the state, it deletes it twice.
      if (PyObject* const locals = PyThreadState_GetDict()) PyDict_Clear(locals);
      PyGILState_Release(PyGILState_LOCKED);
      PyGILState_Release(state);
    });
  }
  KeptThreadState(const KeptThreadState&) = delete;
  KeptThreadState& operator=(const KeptThreadState&) = delete;
};

struct PythonInterruption : PythonError, Interruption {};

[[noreturn]] void throw_what_is_set() {
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw PythonInterruption();
  try {
    throw PythonError();
  } catch (const PythonError& error) {
    if (nb::isinstance(error.exception(), nb::module_::import_("dlfeed.errors").attr("Skip"))) throw Skip();
    throw;
  }
}

}  // namespace

void stop_calling_python() { interpreter_is_ending = true; }

Gil::Gil() {
  if (interpreter_is_ending) fail("Python is exiting.");
  const bool is_our_thread = PyGILState_GetThisThreadState() == nullptr;
  state_ = sleep_if_killed(PyGILState_Ensure);
  if (is_our_thread) {
    thread_local const KeptThreadState kept;
  }
}

NoGil::~NoGil() {
  sleep_if_killed([this] { PyEval_RestoreThread(state_); });
}

SharedObject share(nb::object object) {
  return {object.release().ptr(), [](PyObject* shared) {
            if (interpreter_is_ending) return;
            sleep_if_killed([shared] {
              const PyGILState_STATE state = PyGILState_Ensure();
              Py_DECREF(shared);
              PyGILState_Release(state);
            });
          }};
}

PythonError::PythonError() {
  const nb::python_error raised;
  exception_ = share(nb::borrow(raised.value()));
}

void check_signals() {
  const Gil gil;
  if (PyErr_CheckSignals() != 0) throw_what_is_set();
}

nb::object call(nb::handle function, std::initializer_list<nb::handle> arguments) {
  static_assert(sizeof(nb::handle) == sizeof(PyObject*));
  PyObject* const result = sleep_if_killed([&] {
    return PyObject_Vectorcall(function.ptr(), reinterpret_cast<PyObject* const*>(arguments.begin()), arguments.size(),
                               nullptr);
  });
  if (result == nullptr) throw_what_is_set();
  return nb::steal(result);
}

nb::object Borrowed::get() const {
  nb::object object = call(weak_.get());
  if (object.is_none()) fail("The loader is closed.");
  return object;
}

}  // namespace dlfeed::python
