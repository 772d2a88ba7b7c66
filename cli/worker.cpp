#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "cli/commands.hpp"
#include "harness/campaign/depot.hpp"
#include "harness/jobs/spool.hpp"
#include "harness/study/charter.hpp"
#include "platform/json.hpp"

namespace tuner::cli {
namespace {

using namespace harness;

std::vector<Order> read_orders(const Path& folder) {
  std::error_code unreadable;
  std::set<Path> files;
  for (const Path& file : std::filesystem::recursive_directory_iterator(folder, unreadable)) {
    // A copy from a Mac has a ._ file beside each.
    if (file.extension() == job_ending && !file.filename().string().starts_with('.')) {
      files.insert(file);
    }
  }
  if (unreadable) throw InputError(fmt::format("{}: {}", folder.string(), unreadable.message()));
  std::vector<Order> orders;
  for (const Path& file : files) {
    try {
      orders.push_back(read_order(read_file(file)));
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}: {}; `tuner resume` writes the job again", file.string(), error.what()));
    }
  }
  return orders;
}

/// What an earlier worker answered of these orders, before it was cut off.
Delivery earlier_answers(const Path& archive, const std::vector<Order>& orders) {
  Delivery delivery = load_replaceable_archive(archive).value_or(Delivery());
  delivery.outages.clear();
  delivery.campaigns.clear();
  std::erase_if(delivery.answers, [&](const auto& entry) {
    return std::ranges::none_of(
        orders, [&](const Order& order) { return order.job && order.job->id == entry.first; });
  });
  return delivery;
}

}  // namespace

ExitCode worker(const WorkerOptions& options, const Console& console) {
  ExecutorSettings settings = choose_executor(options.executor);
  if (options.gpu || options.folder == "-") {
    settings.first_gpu = options.gpu.value_or(0);
    settings.is_pinned = true;
  }
  if (options.folder == "-") {
    Delivery delivery;
    fill_orders({read_order({std::istreambuf_iterator<char>(std::cin), {}})}, settings, delivery,
                [](const std::string&) {});
    std::cout << write_delivery(delivery) << std::flush;
    return ExitCode::done;
  }

  Path folder = options.folder;
  if (Store::is_in(folder) || holds_study(folder)) folder /= spool_name;
  const std::vector<Order> orders = read_orders(folder);
  if (orders.empty()) {
    console.result("No job is waiting.\n", {{"jobs", 0}, {"answered", 0}, {"archive", nullptr}});
    return ExitCode::done;
  }
  const Path archive = options.out.value_or(folder / archive_name);
  if (!is_directory(absolute(archive).parent_path())) {
    throw InputError(fmt::format("{}: there is no such folder", archive.parent_path().string()));
  }
  Delivery delivery = earlier_answers(archive, orders);
  const Path behind_links = weakly_canonical(archive);
  fill_orders(orders, settings, delivery, [&](const std::string& line) {
    save_archive(behind_links, delivery);
    console.say(line);
  });
  save_archive(behind_links, delivery);
  console.result(fmt::format("{} of {} jobs are answered in {}\n", delivery.answers.size(),
                             orders.size(), archive.string()),
                 {{"jobs", orders.size()},
                  {"answered", delivery.answers.size()},
                  {"archive", archive.string()},
                  {"gpu", delivery.gpu.name}});
  return delivery.outages.empty() ? ExitCode::done : ExitCode::waiting;
}

}  // namespace tuner::cli
