#include "harness/confine/new_root.hpp"

#include <fcntl.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>

namespace tuner::confine {
namespace {

using Path = std::filesystem::path;

/// Any folder that every machine has will do.
constexpr const char* building_site = "/tmp";

/// A path that still leads there once the building site covers it.
Path hold(const std::string& source) {
  const int descriptor = open(source.c_str(), O_PATH | O_CLOEXEC);
  require(descriptor, source);
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void mount_new(const char* type, const Path& target, const std::string& options = "") {
  create_directories(target);
  require(mount(type, target.c_str(), type, MS_NOSUID | MS_NODEV, options.c_str()), target);
}

void bind(const Path& source, const Path& target) {
  create_directories(is_directory(source) ? target : target.parent_path());
  if (!exists(target)) std::ofstream{target}.flush();
  require(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), target);
}

/// A remount reaches one mount only, and in a user namespace it must repeat that one's flags.
void make_read_only(const Path& target) {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    &endmntent);
  require(table ? 0 : -1, "/proc/self/mounts");
  const std::string prefix = canonical(target).string() + '/';
  while (const mntent* entry = getmntent(table.get())) {
    struct statvfs state{};
    if (!(std::string(entry->mnt_dir) + '/').starts_with(prefix) ||
        statvfs(entry->mnt_dir, &state) != 0 || (state.f_flag & ST_RDONLY) != 0) {
      continue;
    }
    const unsigned long kept = state.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
    require(
        mount(nullptr, entry->mnt_dir, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kept, nullptr),
        entry->mnt_dir);
  }
}

/// Root can write to these with no capability at all.
void mount_processes(const Path& target) {
  mount_new("proc", target);
  for (const char* name : {"sys", "sysrq-trigger", "irq", "bus"}) {
    if (!exists(target / name)) continue;
    bind(target / name, target / name);
    make_read_only(target / name);
  }
}

void mount_devices(const Path& target) {
  mount_new("tmpfs", target, "size=1m");
  for (const char* name : {"null", "zero", "full", "random", "urandom"}) {
    bind(Path("/dev") / name, target / name);
  }
  create_symlink("/proc/self/fd", target / "fd");
  for (int number = 0; const char* name : {"stdin", "stdout", "stderr"}) {
    create_symlink("/proc/self/fd/" + std::to_string(number++), target / name);
  }
}

void build(const Mount& part, const Path& held) {
  const Path target = building_site / Path(part.target).relative_path();
  using enum Mount::Kind;
  if (part.kind == readable || part.kind == writable) bind(held, target);
  if (part.kind == readable) make_read_only(target);
  if (part.kind == link) create_symlink(part.source, target);
  if (part.kind == memory) {
    mount_new("tmpfs", target, part.source.empty() ? "" : "size=" + part.source);
  }
  if (part.kind == processes) mount_processes(target);
  if (part.kind == devices) mount_devices(target);
}

}  // namespace

void move_into_new_root(const std::vector<Mount>& mounts) {
  require(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "mount");
  std::vector<Path> held;
  for (const Mount& part : mounts) {
    const bool binds = part.kind == Mount::Kind::readable || part.kind == Mount::Kind::writable;
    held.push_back(binds ? hold(part.source) : Path());
  }
  mount_new("tmpfs", building_site, "size=1m");
  for (std::size_t index = 0; index < mounts.size(); ++index) build(mounts[index], held[index]);

  require(chdir(building_site), building_site);
  if (syscall(SYS_pivot_root, ".", ".") == 0) {
    require(umount2(".", MNT_DETACH), "umount");
    return;
  }
  // A machine that runs from its initial RAM disk cannot pivot, but the old root can be covered.
  require(mount(".", "/", nullptr, MS_MOVE, nullptr), "mount");
  require(chroot(".") == 0 ? chdir("/") : -1, "chroot");
}

}  // namespace tuner::confine
