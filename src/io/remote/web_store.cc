#include "io/remote/web_store.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/environment.h"
#include "core/fail.h"
#include "io/remote/percent_encoding.h"

namespace dlfeed::io {
namespace {

constexpr std::size_t kLargestWebListing = std::size_t{256} << 20;

/// A user may have copied a URL with its escapes, or typed it without. Only what cannot stand in one is escaped.
std::string as_typed(std::string_view text) {
  const auto is_hex = [&](std::size_t at) {
    return at < text.size() && std::isxdigit(static_cast<unsigned char>(text[at]));
  };
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_stay = text[at] == '%'
                              ? is_hex(at + 1) && is_hex(at + 2)
                              : std::string_view("/?:@!$&'()*+,;=").find(text[at]) != std::string_view::npos;
    escaped += may_stay ? std::string(1, text[at]) : percent_encoded(text.substr(at, 1));
  }
  return escaped;
}

bool is_web_page(const HttpHead& head) { return head.status == 200 && head.content_type.starts_with("text/html"); }

/// The targets of a page's links that lie directly in the folder. `folder` is a URL's path, with a slash at its end.
std::set<std::string> names_linked_in(std::string_view page, const std::string& folder) {
  constexpr std::string_view kLink = "<a href=\"";
  const std::string lower = ascii_lower(page);
  std::set<std::string> names;
  for (std::size_t at = lower.find(kLink); at != std::string::npos; at = lower.find(kLink, at)) {
    at += kLink.size();
    std::string link(page.substr(at, page.find('"', at) - at));
    if (link.find_first_of("?#") != std::string::npos) continue;
    for (std::size_t amp = 0; (amp = link.find("&amp;", amp)) != std::string::npos;) link.erase(++amp, 4);
    std::string name = percent_decoded(link);
    if (name.starts_with(folder)) name.erase(0, folder.size());
    if (name.starts_with("./")) name.erase(0, 2);
    const std::string_view stem = std::string_view(name).substr(0, name.find('/'));
    if (!stem.empty() && stem != "." && stem != ".." && name.size() <= stem.size() + 1) names.insert(name);
  }
  return names;
}

}  // namespace

WebStore::WebStore(const std::vector<std::string>& sources, const StorageOptions& options)
    : ca_bundle_(environment_variable("SSL_CERT_FILE").value_or("")) {
  for (const std::string& source : sources) {
    const Url url(source);
    const auto [known, is_new] = sources_.emplace(normal_url(url.without_secrets()), url);
    if (!is_new && known->second.query != url.query)
      fail<ArgumentError>("Two sources are both {}, and differ only after the '?'. Open each, and use concat.",
                          known->first);
  }
  for (const auto& [name, value] : options.headers) {
    if ((name + value).find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos)
      fail<ArgumentError>("A header in storage_options holds a line break.");
    headers_.push_back(fmt::format("{}: {}", name, value));
  }
}

std::pair<const Url*, std::size_t> WebStore::nearest_source(const std::string& path) const {
  const std::string origin = Url(path).origin();
  std::pair<const Url*, std::size_t> nearest = {nullptr, 0};
  const auto consider = [&](const std::pair<const std::string, Url>& source) {
    const auto shared = static_cast<std::size_t>(std::ranges::mismatch(path, source.first).in1 - path.begin());
    if (shared > nearest.second && source.second.origin() == origin) nearest = {&source.second, shared};
  };
  const auto next = sources_.lower_bound(path);
  if (next != sources_.end()) consider(*next);
  if (next != sources_.begin()) consider(*std::prev(next));
  return nearest;
}

// A path starts with what the user has typed, and goes on with plain names from listings and manifests.
HttpRequest WebStore::request_for(const std::string& path, std::optional<Extent> range) const {
  const Url url(path);
  const auto [source, shared] = nearest_source(path);
  const std::size_t root = std::min(url.origin().size(), path.size());
  const std::size_t typed = std::max(shared, root);
  const std::string target = as_typed(path.substr(root, typed - root)) + percent_encoded_path(path.substr(typed));
  HttpRequest request = {.subject = path, .url = url.origin() + target, .range = range, .ca_bundle = ca_bundle_};
  if (source == nullptr) return request;
  request.private_headers = headers_;
  if (!source->user_info.empty()) request.url.insert(url.scheme.size() + 3, source->user_info + '@');
  if (!source->query.empty()) request.url += '?' + as_typed(source->query);
  return request;
}

void WebStore::fail_on_refusal(const std::string& path, const HttpResponse& response) const {
  const int status = response.head.status;
  if (status == 404 || status == 410) fail_io(ENOENT, "Cannot read {}: there is no such object ({}).", path, status);
  if (status == 401 || status == 403) {
    fail_io(EACCES,
            "Cannot read {}: the server denies access ({}). Give it credentials as `headers` in storage_options.", path,
            status);
  }
  fail_io(EPROTO, "Cannot read {}: the server answered {}.", path, status);
}

FileInfo WebStore::look_up(const std::string& path) const {
  const HttpResponse response = probe(path);
  if (is_web_page(response.head)) return {.type = FileType::kFolder};
  if (const std::optional<FileInfo> info = info_in_probe(path, response.head)) return *info;
  if (response.head.status != 404 && response.head.status != 410) fail_on_refusal(path, response);
  return {};
}

ListingPage WebStore::fetch_page(const std::string& folder, const std::string& /*token*/) const {
  const HttpResponse response = send([&] {
    HttpRequest request = request_for(folder + '/', std::nullopt);
    request.most_text_bytes = kLargestWebListing;
    return request;
  });
  if (response.head.status == 401) fail_on_refusal(folder, response);
  if (!is_web_page(response.head) || response.is_text_truncated) {
    fail_io(ENOTSUP,
            "Cannot list {}: the server gives no page of links for it ({}). Name shards with a brace range, or put the "
            "index from `dl-convert --index` beside a folder.",
            folder, response.head.status);
  }
  ListingPage page = {.leaves_nothing_out = false};
  for (const std::string& name : names_linked_in(response.text, percent_decoded(Url(folder).path) + '/')) {
    const FileType type = name.ends_with('/') ? FileType::kFolder : FileType::kFile;
    page.entries.push_back({name.substr(0, name.find('/')), {.type = type}});
  }
  return page;
}

}  // namespace dlfeed::io
