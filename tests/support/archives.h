#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <map>
#include <string>

#include "core/handle.h"

/// Writes the archive with libarchive. The extension chooses its format, and an unknown one gives a zip.
inline void write_archive(const std::filesystem::path& path, const std::map<std::string, std::string>& files) {
  const dlfeed::Handle<archive, archive_write_free> writer(archive_write_new());
  archive_write_set_format_filter_by_ext_def(writer.get(), path.c_str(), ".zip");
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_write_open_filename(writer.get(), path.c_str());
  for (const auto& [name, content] : files) {
    const dlfeed::Handle<archive_entry, archive_entry_free> entry(archive_entry_new());
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_size(entry.get(), std::ssize(content));
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), content.data(), content.size());
  }
}
