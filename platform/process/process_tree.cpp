#include "platform/process/process_tree.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace tuner {
namespace {

struct Process {
  pid_t id = 0;
  std::uint64_t resident_pages = 0;
};

std::multimap<pid_t, Process> processes_by_parent() {
  // These are fields 4 and 24 in proc_pid_stat(5). Here they are counted from the field after the
  // name, since the name can hold any character.
  constexpr std::size_t parent_field = 1;
  constexpr std::size_t resident_field = 21;
  std::multimap<pid_t, Process> all;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", unreadable)) {
    const std::string id = entry.path().filename();
    if (id.find_first_not_of("0123456789") != std::string::npos) continue;
    std::string text;
    std::getline(std::ifstream(entry.path() / "stat"), text, '\0');
    std::istringstream rest(text.substr(text.rfind(')') + 1));
    const std::vector<std::string> fields(std::istream_iterator<std::string>(rest), {});
    if (fields.size() <= resident_field) continue;
    all.emplace(std::stoi(fields[parent_field]),
                Process{std::stoi(id), std::stoull(fields[resident_field])});
  }
  return all;
}

}  // namespace

TreeSize measure_tree(pid_t root) {
  std::multimap<pid_t, Process> others = processes_by_parent();
  std::vector<Process> waiting;
  for (const auto& [parent, process] : others) {
    if (process.id == root) waiting.push_back(process);
  }
  TreeSize size;
  while (!waiting.empty()) {
    const Process process = waiting.back();
    waiting.pop_back();
    ++size.processes;
    size.resident_bytes += process.resident_pages * static_cast<std::uint64_t>(getpagesize());
    while (const auto child = others.extract(process.id)) waiting.push_back(child.mapped());
  }
  return size;
}

}  // namespace tuner
