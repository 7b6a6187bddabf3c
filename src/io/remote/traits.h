#pragma once

#include <string_view>

#include "dlfeed/file_system.h"

/// What all remote stores share, also those that Python supplies. It needs no HTTP client.
namespace dlfeed::io {

/// The most requests that one host is sent at once. It leaves over half of the process's descriptors for other uses.
std::size_t most_requests_in_flight();

StorageTraits remote_traits();

/// The `FileInfo::tag` of an ETag, however that is quoted.
std::uint64_t tag_of_etag(std::string_view etag);

}  // namespace dlfeed::io
