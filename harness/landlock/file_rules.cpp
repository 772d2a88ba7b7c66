#include "harness/landlock/file_rules.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include <cstdint>

#include "harness/landlock/descriptor.hpp"

namespace tuner::landlock {
namespace {

using Rights = std::uint64_t;

constexpr Rights first_version = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1U) - 1;
constexpr Rights of_a_file =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;
constexpr Rights reading =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr Rights writing = ~Rights{LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK};
constexpr Rights by_name = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
                           LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE;

}  // namespace

void enforce(const FileRules& rules) {
  const long version =
      require(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION),
              "Linux offers no Landlock");
  // Rights that later Landlock versions add are left to the seccomp filter, so that all kernels
  // confine alike. Version 1, before Linux 5.19, never lets a file move to another folder.
  const Rights handled = first_version | (version > 1 ? LANDLOCK_ACCESS_FS_REFER : 0);
  landlock_ruleset_attr attributes{};
  attributes.handled_access_fs = handled;
  const Descriptor ruleset(syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0),
                           "landlock_create_ruleset");
  const auto allow = [&](const std::vector<std::filesystem::path>& paths, Rights rights) {
    for (const auto& path : paths) {
      const Descriptor place(open(path.c_str(), O_PATH | O_CLOEXEC), path);
      const landlock_path_beneath_attr rule{rights & (is_directory(path) ? handled : of_a_file),
                                            place.number()};
      require(
          syscall(SYS_landlock_add_rule, ruleset.number(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
          path);
    }
  };
  allow(rules.readable, reading);
  allow(rules.writable, writing);
  allow(rules.unlisted, by_name);
  require(syscall(SYS_landlock_restrict_self, ruleset.number(), 0), "landlock_restrict_self");
}

}  // namespace tuner::landlock
