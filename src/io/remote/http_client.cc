#include "io/remote/http_client.h"

#include "io/remote/http_scheduler.h"

namespace dlfeed::io {

HttpCall::HttpCall(HttpRequest request, ReadCallback on_ready)
    : transfer_(std::make_shared<HttpTransfer>(std::move(request), std::move(on_ready))) {
  HttpScheduler::of_process().submit(transfer_);
}

HttpCall::~HttpCall() {
  const std::lock_guard lock(transfer_->mutex);
  transfer_->is_cancelled = true;
}

HttpResponse HttpCall::wait(RequestCounts* counts) {
  std::unique_lock lock(transfer_->mutex);
  transfer_->ended.wait(lock, [&] { return transfer_->has_ended; });
  if (counts != nullptr) *counts += transfer_->counts;
  if (transfer_->error) std::rethrow_exception(std::exchange(transfer_->error, nullptr));
  return std::move(transfer_->response);
}

}  // namespace dlfeed::io
