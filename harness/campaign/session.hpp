// One process's turn at a campaign: its task, machines, agent and store, found and checked.
#pragma once

#include "harness/campaign/campaign.hpp"
#include "harness/executors/target.hpp"

namespace tuner::harness {

/// What the command line says. In `resume`, what it leaves out stays as it was.
struct CampaignOptions {
  std::optional<std::string> task;
  std::optional<std::string> executor;
  std::optional<agent::Endpoint> endpoint;
  std::optional<Path> archive;
  Budget budget;
  std::optional<agent::Prices> prices{};
};

/// What a study gives each of its runs, in place of an executor of its own.
struct StudyShare {
  std::string study;  ///< Its id.
  ExecutorSettings settings;
  std::unique_ptr<Executor> executor;
};

class CampaignSession {
 public:
  struct Start {
    CampaignOptions options;
    AgentSettings agent;
    TracerChoice tracer;
    std::optional<Path> folder;  ///< The default is a new one in runs/.
    std::string command;
  };

  /// Nothing is written unless all is sound.
  CampaignSession(const Start& start, const ProgressListener& listener,
                  std::optional<StudyShare> share = {});

  /// Throws InputError if what the campaign's figures depend on has changed.
  CampaignSession(const Path& folder, const CampaignOptions& options,
                  const ProgressListener& listener, std::optional<StudyShare> share = {});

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
  agent::Stop run();

 private:
  void apply(const CampaignOptions& options, const ProgressListener& listener,
             std::optional<StudyShare> share);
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
  std::unique_ptr<Target> target_;
  std::unique_ptr<Evaluator> evaluator_;
  std::unique_ptr<Campaign> campaign_;
};

}  // namespace tuner::harness
