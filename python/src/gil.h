#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <initializer_list>
#include <memory>

/// Calling Python from our threads, and letting go of it while we wait.
///
/// Once the interpreter is ending, it kills any other thread that asks for the GIL, by unwinding its stack. That would
/// run destructors that need Python, or end the process in a `noexcept`. So every place where a thread can get the GIL
/// goes through here, and such a thread sleeps for good instead.
namespace dlfeed::python {

namespace nb = nanobind;

/// From now on `Gil` throws, and shared objects are leaked. The package calls it at exit.
void stop_calling_python();

/// Holds the GIL, on any thread. A worker keeps one Python thread state for life, so `threading.local` works.
class Gil {
 public:
  Gil();
  ~Gil() { PyGILState_Release(state_); }
  Gil(const Gil&) = delete;
  Gil& operator=(const Gil&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Lets go of the GIL.
class NoGil {
 public:
  NoGil() : state_(PyEval_SaveThread()) {}
  ~NoGil();
  NoGil(const NoGil&) = delete;
  NoGil& operator=(const NoGil&) = delete;

 private:
  PyThreadState* state_;
};

template <typename Work>
auto without_gil(Work work) {
  const NoGil released;
  return work();
}

/// A reference that can be copied and dropped without the GIL.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(nb::object object);

/// A Python exception on its way through C++, perhaps to another thread.
class PythonError : public std::exception {
 public:
  /// Takes the exception that is set.
  PythonError();

  const char* what() const noexcept override { return "the exception was raised for this sample."; }
  nb::handle exception() const { return exception_.get(); }

 private:
  SharedObject exception_;
};

/// Runs Python's signal handlers, and throws PythonError for Ctrl-C. Call it without the GIL.
void check_signals();

/// Calls a Python function, with the GIL held. Throws PythonError, or Skip for `dlfeed.Skip`.
nb::object call(nb::handle function, std::initializer_list<nb::handle> arguments = {});

/// A Python object that its Python owner keeps alive. The collector cannot see into C++, so a strong reference from
/// here would turn a step that refers to its own loader into a leak.
class Borrowed {
 public:
  explicit Borrowed(nb::handle object) : weak_(share(nb::weakref(object))) {}

  /// The object. The caller must hold the GIL.
  nb::object get() const;

 private:
  SharedObject weak_;
};

}  // namespace dlfeed::python
