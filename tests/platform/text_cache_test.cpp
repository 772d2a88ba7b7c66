#include "platform/storage/text_cache.hpp"

#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

TEST_CASE("a cached text comes back whole or not at all, and the oldest are trimmed") {
  const TemporaryFolder folder;
  const Path place = folder.path() / "cache";
  const TextCache cache(place, 100);
  CHECK_FALSE(cache.find("old"));
  cache.store("old", "first");
  cache.store("new", "second");
  CHECK(cache.find("old") == "first");

  const Bytes entry = read_file(place / "new");
  write_file(place / "cut", entry.substr(0, entry.size() - 1));
  write_file(place / "renamed", entry);
  CHECK_FALSE(cache.find("cut"));
  CHECK_FALSE(cache.find("renamed"));

  for (const char* key : {"old", "cut", "renamed"}) {
    last_write_time(place / key, last_write_time(place / "new") - std::chrono::hours(1));
  }
  cache.trim();
  CHECK_FALSE(cache.find("old"));
  CHECK(cache.find("new") == "second");
}

}  // namespace
}  // namespace tuner::test
