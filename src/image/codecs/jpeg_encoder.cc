#include <algorithm>

#include "core/fail.h"
#include "image/codecs/jpeg_session.h"
#include "image/encode.h"
#include "image/orientation.h"

namespace dlfeed::image {
namespace {

/// Collects libjpeg's output in scratch memory.
struct Destination : jpeg_destination_mgr {
  explicit Destination(Scratch& memory) : jpeg_destination_mgr(), scratch(memory) {
    init_destination = term_destination = [](j_compress_ptr /*info*/) {};
    empty_output_buffer = [](j_compress_ptr info) -> boolean {
      static_cast<Destination*>(info->dest)->grow();
      return TRUE;
    };
    grow();
  }

  void grow() {
    const std::span<std::byte> larger = scratch.allocate(std::max<std::size_t>(2 * buffer.size(), 1 << 16));
    copy_bytes(buffer, larger.data());
    next_output_byte = reinterpret_cast<JOCTET*>(&larger[buffer.size()]);
    free_in_buffer = larger.size() - buffer.size();
    buffer = larger;
  }

  Bytes written() const { return buffer.first(buffer.size() - free_in_buffer); }

  Scratch& scratch;
  Bytes buffer;
};

void write_exif(jpeg_compress_struct& info, int orientation) {
  const auto exif = exif_with(orientation);
  jpeg_write_m_header(&info, JPEG_APP0 + 1, static_cast<unsigned>(kExifPrefix.size() + exif.size()));
  for (const char byte : kExifPrefix) jpeg_write_m_byte(&info, byte);
  for (const std::uint8_t byte : exif) jpeg_write_m_byte(&info, byte);
}

}  // namespace

Bytes encode_jpeg(const Pixels& pixels, int quality, int orientation, Scratch& scratch) {
  Destination destination(scratch);
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& info = session.info;
  const bool finished = session.run([&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    info.image_width = static_cast<JDIMENSION>(pixels.width);
    info.image_height = static_cast<JDIMENSION>(pixels.height);
    info.input_components = pixels.channels;
    info.in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, quality, TRUE);
    info.optimize_coding = TRUE;
    jpeg_start_compress(&info, TRUE);
    if (orientation != 1) write_exif(info, orientation);
    for (int y = 0; y < pixels.height; ++y) {
      auto* row = const_cast<JSAMPROW>(pixels.row(y));
      jpeg_write_scanlines(&info, &row, 1);
    }
    jpeg_finish_compress(&info);
  });
  if (!finished) fail<SampleError>("The image cannot be stored as JPEG: {}.", session.message());
  return destination.written();
}

Bytes transcode_jpeg(Bytes file, Scratch& scratch) {
  JpegSession<jpeg_decompress_struct> source;
  jvirt_barray_ptr* coefficients = nullptr;
  const bool is_read = source.run([&] {
    constexpr unsigned kWhole = 0xFFFF;
    jpeg_create_decompress(&source.info);
    jpeg_mem_src(&source.info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
    for (int number = 0; number < 16; ++number) jpeg_save_markers(&source.info, JPEG_APP0 + number, kWhole);
    jpeg_save_markers(&source.info, JPEG_COM, kWhole);
    jpeg_read_header(&source.info, TRUE);
    coefficients = jpeg_read_coefficients(&source.info);
  });
  if (!is_read) return {};

  Destination destination(scratch);
  JpegSession<jpeg_compress_struct> session;
  jpeg_compress_struct& info = session.info;
  const bool is_written = session.run([&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    jpeg_copy_critical_parameters(&source.info, &info);
    info.optimize_coding = TRUE;
    // The source's own are among its markers.
    info.write_JFIF_header = info.write_Adobe_marker = FALSE;
    jpeg_write_coefficients(&info, coefficients);
    for (jpeg_saved_marker_ptr each = source.info.marker_list; each != nullptr; each = each->next)
      jpeg_write_marker(&info, each->marker, each->data, each->data_length);
    jpeg_finish_compress(&info);
  });
  return is_written ? destination.written() : Bytes();
}

}  // namespace dlfeed::image
