#include "harness/build/cache_pruning.hpp"

#include "platform/hash.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/sandbox.hpp"

namespace tuner::test {
namespace {

void age(const Path& path, int days) {
  last_write_time(path, last_write_time(path) - std::chrono::days(days));
}

TEST_CASE("the cache loses old builds and abandoned work once a day, and nothing else") {
  const Sandbox cache;
  const auto entry = [&](const std::string& name, int days) {
    Path folder = cache.write(name + "/product", "").parent_path();
    age(folder, days);
    return folder;
  };
  const std::vector doomed{entry("builds/" + sha256("old"), 31), entry("work/tuner-killed", 2)};
  const std::vector kept{entry("builds/" + sha256("recent"), 29), entry("work/tuner-active", 0),
                         entry("builds/the user's own", 99), entry("work/thesis", 99),
                         entry("memos/" + sha256("plans"), 99)};
  harness::prune_cache(cache / "");
  for (const Path& folder : doomed) CHECK_FALSE(exists(folder));
  for (const Path& folder : kept) CHECK(exists(folder / "product"));

  age(kept.front(), 2);
  harness::prune_cache(cache / "");
  CHECK(exists(kept.front()));
  age(cache / ".pruned", 2);
  harness::prune_cache(cache / "");
  CHECK_FALSE(exists(kept.front()));
}

TEST_CASE("a build that is used again stays in the cache") {
  const Sandbox sandbox;
  const Path cache = sandbox / "cache";
  const auto build = [&] {
    REQUIRE(sandbox.tuner({"check", "saxpy", "--build"}, {{"TUNER_CACHE", cache}}).succeeded());
  };
  build();
  const std::vector<Path> used(std::filesystem::directory_iterator(cache / "builds"), {});
  REQUIRE_FALSE(used.empty());
  const Path unused = sandbox.write(cache / "builds" / sha256("") / "product", "").parent_path();
  for (const Path& folder : used) sandbox.write(folder / "not built again", "");
  for (int round = 0; round < 2; ++round) {
    for (const Path& folder : std::filesystem::directory_iterator(cache / "builds")) {
      age(folder, 20);
    }
    std::filesystem::remove(cache / ".pruned");
    build();
  }
  CHECK_FALSE(exists(unused));
  for (const Path& folder : used) CHECK(exists(folder / "not built again"));
}

}  // namespace
}  // namespace tuner::test
