#include "core/text.h"

#include <algorithm>
#include <vector>

#include "tests/support/catch.h"

using namespace dlfeed;

TEST_CASE("runs of digits sort as numbers") {
  const std::vector<std::string> sorted = {"a",    "a01",  "a1", "a2", "a2b", "a10", "a99999999999999999999999",
                                           "b1-9", "b1-10"};
  std::vector<std::string> names(sorted.rbegin(), sorted.rend());
  std::ranges::sort(names, natural_less);
  CHECK(names == sorted);
}

TEST_CASE("only well-formed UTF-8 passes") {
  CHECK(is_utf8("a\xC3\xA9\xE8\xAA\x9E\xF0\x9F\x98\x80"));
  for (const char* bad : {"\xC3", "\x80", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE8\xAA!"}) {
    CHECK_FALSE(is_utf8(bad));
  }
}

TEST_CASE("printable text cannot steer a terminal") {
  CHECK(printable("caf\xC3\xA9\n\x1B[2J\xC2\x9B\xE9") == "caf\xC3\xA9\n\\x1b[2J\\xc2\\x9b\\xe9");
}
