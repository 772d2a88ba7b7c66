// study.json holds the settings that make a study's runs comparable, frozen before the first run.
#pragma once

#include "harness/config/study_file.hpp"
#include "harness/task/task_file.hpp"

namespace tuner::harness {

struct StudyManifest {
  std::string id;  ///< A random id. All jobs carry it, so they share the reference's plan.
  StudyFile design;
  std::string task;
  std::string task_sha256;     ///< Covers what is measured and what the agent is told about it.
  std::string prompts_sha256;  ///< Empty for an agent that uses no prompts.
  ExecutorSettings executor;   ///< Not frozen, nor are the task's path and the model's address.
  std::string command;
  std::string started;
};

/// Hashes the task and the prompts in their current state.
StudyManifest make_manifest(const StudyFile& design, const TaskFile& task,
                            const std::string& command);

/// Returns whether the hash is of today's prompts without the guides for kinds of kernel. Such a
/// study goes on without those guides, so that its runs stay comparable.
bool predates_kind_guides(const std::string& prompts_sha256, const AgentSettings& agent);

/// Throws InputError with the names of the settings that differ.
void require_unchanged(const StudyManifest& frozen, const StudyManifest& now);

bool holds_study(const Path& folder);

/// Throws InputError if study.json is missing, damaged, or from a later release.
StudyManifest read_manifest(const Path& folder);
void write_manifest(const Path& folder, StudyManifest manifest);

/// A run's name is also its folder's name. Repeats count from 1.
std::string run_name(const Arm& arm, int repeat);

}  // namespace tuner::harness
