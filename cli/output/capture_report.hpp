// What `capture`, `relaunch` and `report` say of a capture.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "tracer/capture/agreement.hpp"
#include "tracer/capture/capture.hpp"

namespace tuner::cli {

std::string describe(const tracer::Capture& capture);
nlohmann::json capture_document(const tracer::Capture& capture);

class RelaunchReport {
 public:
  RelaunchReport(const tracer::Capture& capture, tracer::RelaunchResult result);

  /// True if the runs match the capture bit for bit, or within the kernel's run-to-run variation.
  bool reproduces() const;

  std::string text() const;
  nlohmann::json document() const;

 private:
  bool is_identical() const;
  bool is_deterministic() const;
  std::uint64_t changed_words() const;
  std::vector<std::string> cautions() const;

  const tracer::Capture& capture_;
  tracer::RelaunchResult result_;
};

}  // namespace tuner::cli
