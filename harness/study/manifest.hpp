// study.json: all that makes a study's runs comparable, frozen before the first of them.
#pragma once

#include "harness/config/study_file.hpp"
#include "harness/task/task_file.hpp"

namespace tuner::harness {

struct StudyManifest {
  std::string id;  ///< Random. All jobs carry it, and so share the reference's plan.
  StudyFile design;
  std::string task;
  std::string task_sha256;     ///< Of what is measured, and of what the agent is told about it.
  std::string prompts_sha256;  ///< Empty for an agent that reads none.
  ExecutorSettings executor;   ///< This, the task's place and the model's address may change.
  std::string command;
  std::string started;
};

/// Of the task and the prompts as they are now.
StudyManifest make_manifest(const StudyFile& design, const TaskFile& task,
                            const std::string& command);

/// Throws InputError, with the names of what differs.
void require_unchanged(const StudyManifest& frozen, const StudyManifest& now);

bool holds_study(const Path& folder);

/// Throws InputError if it is missing, damaged, or of a later release.
StudyManifest read_manifest(const Path& folder);
void write_manifest(const Path& folder, StudyManifest manifest);

/// Also the name of its folder. Repeats count from 1.
std::string run_name(const Arm& arm, int repeat);

}  // namespace tuner::harness
