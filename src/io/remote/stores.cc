#include "io/remote/stores.h"

#include "core/components.h"

#if DLFEED_WITH_S3
#include "io/remote/s3_store.h"
#endif
#if DLFEED_WITH_HTTP
#include "io/remote/web_store.h"
#endif

namespace dlfeed::io {

#if DLFEED_WITH_S3
FileSystemPtr s3_store(const StorageOptions& options) { return std::make_shared<S3Store>(options); }
void put_in_s3(const std::string& url, Bytes content, const StorageOptions& options) {
  std::make_shared<S3Store>(options)->put(normal_url(url), content);
}
#else
FileSystemPtr s3_store(const StorageOptions& /*options*/) { fail_without("s3"); }
void put_in_s3(const std::string& /*url*/, Bytes /*content*/, const StorageOptions& /*options*/) { fail_without("s3"); }
#endif

#if DLFEED_WITH_HTTP
FileSystemPtr web_store(const std::vector<std::string>& urls, const StorageOptions& options) {
  return std::make_shared<WebStore>(urls, options);
}
#else
FileSystemPtr web_store(const std::vector<std::string>& /*urls*/, const StorageOptions& /*options*/) {
  fail_without("http");
}
#endif

}  // namespace dlfeed::io
