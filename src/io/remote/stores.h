#pragma once

#include "core/bytes.h"
#include "dlfeed/remote.h"

/// The way to the built-in remote stores. In a build that lacks one, its functions throw an Error that says so.
namespace dlfeed::io {

FileSystemPtr s3_store(const StorageOptions& options);
void put_in_s3(const std::string& url, Bytes content, const StorageOptions& options);

FileSystemPtr web_store(const std::vector<std::string>& urls, const StorageOptions& options);

}  // namespace dlfeed::io
