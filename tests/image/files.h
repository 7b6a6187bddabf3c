#pragma once

#include <cstdio>
#include <string>
#include <vector>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "dlfeed/random.h"
#include "image/pixels.h"

struct JpegStyle {
  int across = 1;
  int down = 1;
  bool progressive = false;
  bool arithmetic = false;
  unsigned restart_interval = 0;
  int quality = 75;
  bool optimises_tables = false;
  /// Unless it is 0, this gives each component Huffman tables of its own, in which common symbols may have long codes.
  std::uint64_t table_seed = 0;
  /// Unless it is empty, this takes the place of libjpeg's usual progression.
  std::vector<jpeg_scan_info> scans{};
};

inline void shuffle_tables(jpeg_compress_struct& info, dlfeed::Rng rng) {
  for (JHUFF_TBL** tables : {info.dc_huff_tbl_ptrs, info.ac_huff_tbl_ptrs}) {
    *(tables[2] = jpeg_alloc_huff_table(reinterpret_cast<j_common_ptr>(&info))) = *tables[1];
    for (int c = 0; c < info.num_components; ++c) {
      info.comp_info[c].dc_tbl_no = info.comp_info[c].ac_tbl_no = c;
      const std::uint64_t symbols = tables == info.dc_huff_tbl_ptrs ? 12 : 162;
      for (std::uint64_t i = 1; i < symbols; ++i)
        std::swap(tables[c]->huffval[i], tables[c]->huffval[rng.below(i + 1)]);
    }
  }
}

/// By libjpeg itself.
inline std::string make_jpeg(const dlfeed::image::Pixels& pixels, const JpegStyle& style) {
  jpeg_compress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  errors.emit_message = [](j_common_ptr /*info*/, int /*level*/) {};
  jpeg_create_compress(&info);
  std::string file(pixels.row_bytes() * pixels.height * 8 + 65536, '\0');
  auto* buffer = reinterpret_cast<unsigned char*>(file.data());
  unsigned long size = file.size();
  jpeg_mem_dest(&info, &buffer, &size);
  info.image_width = pixels.width;
  info.image_height = pixels.height;
  info.input_components = pixels.channels;
  info.in_color_space = pixels.channels == 1 ? JCS_GRAYSCALE : pixels.channels == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, style.quality, FALSE);
  info.optimize_coding = style.optimises_tables ? TRUE : FALSE;
  if (style.table_seed != 0) shuffle_tables(info, {style.table_seed});
  info.comp_info[0].h_samp_factor = style.across;
  info.comp_info[0].v_samp_factor = style.down;
  info.arith_code = style.arithmetic ? TRUE : FALSE;
  info.restart_interval = style.restart_interval;
  if (style.progressive) jpeg_simple_progression(&info);
  if (!style.scans.empty()) {
    info.scan_info = style.scans.data();
    info.num_scans = static_cast<int>(style.scans.size());
  }
  jpeg_start_compress(&info, TRUE);
  for (int y = 0; y < pixels.height; ++y) {
    auto* row = const_cast<JSAMPROW>(pixels.row(y));
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  return file.substr(0, size);
}

/// The same coefficients, with the style's progression and restart markers.
inline std::string transcoded(const std::string& file, const JpegStyle& style) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct source{};
  jpeg_compress_struct info{};
  source.err = info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&source);
  jpeg_create_compress(&info);
  jpeg_mem_src(&source, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&source, TRUE);
  jvirt_barray_ptr* const coefficients = jpeg_read_coefficients(&source);

  std::string result(3 * file.size() + 65536, '\0');
  auto* buffer = reinterpret_cast<unsigned char*>(result.data());
  unsigned long size = result.size();
  jpeg_mem_dest(&info, &buffer, &size);
  jpeg_copy_critical_parameters(&source, &info);
  info.restart_interval = style.restart_interval;
  if (style.progressive) jpeg_simple_progression(&info);
  jpeg_write_coefficients(&info, coefficients);
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  jpeg_destroy_decompress(&source);
  return result.substr(0, size);
}

inline std::string rows_of(const dlfeed::image::Pixels& pixels) {
  std::string rows;
  for (int y = 0; y < pixels.height; ++y) rows.append(pixels.row<char>(y), pixels.row_bytes());
  return rows;
}

inline dlfeed::image::Rect random_region(dlfeed::image::Size size, dlfeed::Rng& rng) {
  const auto length = [&](int most) {
    return 1 + static_cast<int>(rng.below(rng.chance(0.3) ? std::min(most, 4) : most));
  };
  const auto start = [&](int room) { return rng.chance(0.2) ? room : static_cast<int>(rng.below(room + 1)); };
  const int width = length(size.width);
  const int height = length(size.height);
  return {start(size.width - width), start(size.height - height), width, height};
}
