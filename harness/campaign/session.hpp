// A session starts or resumes a campaign: it loads and checks the task, executor, agent and store.
#pragma once

#include "harness/campaign/campaign.hpp"
#include "harness/executors/target.hpp"

namespace tuner::harness {

/// Options from the command line. On `resume`, an unset option keeps its stored value.
struct CampaignOptions {
  std::optional<std::string> task;
  std::optional<std::string> executor;
  std::optional<agent::Endpoint> endpoint;
  std::optional<Path> archive;
  Budget budget;
  std::optional<agent::Prices> prices{};
};

/// A study passes this to each of its runs, so that they all share the study's executor.
struct StudyShare {
  std::string study;  ///< The study's id.
  ExecutorSettings settings;
  std::unique_ptr<Executor> executor;
  bool has_kind_guides = true;  ///< See `Setup` for this and the next.
  bool is_single_step = false;
  const TaskFile* task = nullptr;  ///< The study has checked that it is unchanged.
};

/// Returns a folder in runs/ that does not exist yet.
Path new_run_folder(const std::string& task);

class CampaignSession {
 public:
  struct Start {
    CampaignOptions options;
    AgentSettings agent;
    TracerChoice tracer;
    std::optional<Path> folder;  ///< The default is a new one in runs/.
    std::string command;
  };

  /// Starts a new campaign. It writes no campaign files until every check has passed.
  CampaignSession(const Start& start, const ProgressListener& listener,
                  std::optional<StudyShare> share = {});

  /// Resumes a campaign. Throws InputError if anything that its figures depend on has changed.
  CampaignSession(const Path& folder, const CampaignOptions& options,
                  const ProgressListener& listener, std::optional<StudyShare> share = {});

  /// Throws InputError if a new campaign in this folder would replace something.
  static void require_room(const Path& folder, const TaskFile& task);

  const Path& folder() const { return folder_; }
  const Header& header() const { return header_; }
  const Setup& setup() const { return setup_; }
  const Store& store() const { return *store_; }
  Campaign& campaign() { return *campaign_; }

  /// These return the paths that `run` wrote.
  Path winner_file() const;
  Path report_file() const;

  /// Runs the campaign, and writes report.txt and the winner's file into its folder. A file that
  /// the user has edited is kept, and the new file gets another name.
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
