#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>
#include <string>

// This needs <cstdio> first.
#include <jpeglib.h>

namespace dlfeed::image {

/// A compressor or decompressor for one image: a reused one would keep the last image's tables.
template <typename Info>
struct JpegSession {
  JpegSession() {
    info.err = jpeg_std_error(&errors);
    info.client_data = this;
    errors.error_exit = [](j_common_ptr common) { std::longjmp(of(common).on_error, 1); };
    errors.emit_message = [](j_common_ptr /*common*/, int /*level*/) {};
  }
  ~JpegSession() { jpeg_destroy(common()); }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;

  template <typename Pointer>
  static JpegSession& of(Pointer pointer) {
    return *static_cast<JpegSession*>(pointer->client_data);
  }
  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(&info); }

  /// Whether `calls` ended without an error from libjpeg, which jumps out of it: it must hold nothing with a
  /// destructor.
  template <typename Calls>
  bool run(Calls calls) {
    if (setjmp(on_error) != 0) return false;
    calls();
    return true;
  }

  std::string message() {
    std::array<char, JMSG_LENGTH_MAX> text{};
    errors.format_message(common(), text.data());
    return text.data();
  }

  Info info{};
  jpeg_error_mgr errors{};
  std::jmp_buf on_error{};
};

}  // namespace dlfeed::image
