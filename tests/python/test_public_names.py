import difflib

import pytest
from public_names import LISTS, RECORD, names_in_header, text_of


@pytest.mark.parametrize("name", LISTS)
def test_the_public_names_are_those_on_record(name):
    recorded, found = (RECORD / name).read_text().splitlines(), text_of(name).splitlines()
    changes = "\n".join(difflib.unified_diff(recorded, found, "the record", "the code", n=0, lineterm=""))
    assert not changes, (
        f"{changes}\nA line that goes or changes may break users' programs. If this is meant, rewrite the record with "
        "`build/venv/bin/python tests/python/public_names.py`."
    )


def test_a_header_is_listed_without_its_comments_bodies_and_private_parts():
    header = """
        #pragma once
        namespace dlfeed {
        namespace detail {
        void hidden();
        }
        /// A comment; with { signs.
        enum class Side : std::uint8_t {
          kLeft,  ///< One.
          kRight,
        };
        struct Options {
          std::function<void(int)> hook{};
          Range range = {1, 2};
          std::string url = "a://b;";
        };
        class Thing final : public Base {
          int secret();
         public:
          explicit Thing(const Options& options = {}) : size_{1}, name_(options.url) {}
          int size(int /*axis*/) const {
            if (size_ > 0) { return size_; }
            return 0;
          }
          void foresee(detail::Outlook& outlook);
         private:
          struct Inner { int x; };
          int size_;
        };
        template <typename T>
        T make(std::size_t count);
        }  // namespace dlfeed
    """
    assert names_in_header(header.replace("        #", "#")) == [
        "dlfeed: enum class Side : std::uint8_t {kLeft, kRight}",
        "dlfeed: struct Options",
        "dlfeed::Options: std::function<void(int)> hook{}",
        "dlfeed::Options: Range range = {1, 2}",
        'dlfeed::Options: std::string url = "a://b;"',
        "dlfeed: class Thing final : public Base",
        "dlfeed::Thing: explicit Thing(const Options& options = {})",
        "dlfeed::Thing: int size(int ) const",
        "dlfeed: template <typename T> T make(std::size_t count)",
    ]
