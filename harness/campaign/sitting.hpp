// One process's turn at a campaign: its task, machines, agent and store, found and checked.
#pragma once

#include "harness/campaign/campaign.hpp"
#include "harness/campaign/venue.hpp"

namespace tuner::harness {

/// What the command line says. In `resume`, what it leaves out stays as it was.
struct Terms {
  std::optional<std::string> task;
  std::optional<std::string> executor;
  std::optional<agent::Endpoint> endpoint;
  std::optional<Path> archive;
  Budget budget;
  std::optional<agent::Prices> prices{};
};

/// What a study gives each of its runs, in place of an executor of its own.
struct Loan {
  std::string study;  ///< Its id.
  ExecutorSettings settings;
  std::unique_ptr<Executor> executor;
};

class Sitting {
 public:
  struct Start {
    Terms terms;
    AgentSettings agent;
    TracerChoice tracer;
    std::optional<Path> folder;  ///< The default is a new one in runs/.
    std::string command;
  };

  /// Nothing is written unless all is sound.
  Sitting(const Start& start, const Onlooker& onlooker, std::optional<Loan> loan = {});

  /// Throws InputError if what the campaign's figures depend on has changed.
  Sitting(const Path& folder, const Terms& terms, const Onlooker& onlooker,
          std::optional<Loan> loan = {});

  /// Throws InputError if a new campaign in this folder would replace something.
  static void require_room(const Path& folder, const TaskFile& task);

  const Path& folder() const { return folder_; }
  const Header& header() const { return header_; }
  const Setup& setup() const { return setup_; }
  const Store& store() const { return *store_; }
  Campaign& campaign() { return *campaign_; }

  /// Where `run` has written them.
  Path winner_file() const;
  Path report_file() const;

  /// Runs the campaign, and writes report.txt and the winner's file beside it. One that the user
  /// has edited stays, and the new one gets another name.
  Ending run();

 private:
  void take_terms(const Terms& terms, const Onlooker& onlooker, std::optional<Loan> loan);
  Setup setup_to_store() const;
  bool is_earlier_winner(const Bytes& text) const;
  void say_if_renamed(const Path& name, const Path& written) const;

  std::function<void(const std::string&)> say_;
  Path folder_;
  Header header_;
  Setup setup_;
  TaskFile task_;
  std::unique_ptr<Store> store_;
  std::unique_ptr<agent::Agent> agent_;
  std::unique_ptr<Venue> venue_;
  std::unique_ptr<Examiner> examiner_;
  std::unique_ptr<Campaign> campaign_;
};

}  // namespace tuner::harness
