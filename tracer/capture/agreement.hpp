// Checks whether a rerun of a captured launch reproduces the results from its program.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "platform/files.hpp"
#include "tracer/capture/elements.hpp"

namespace tuner::tracer {

struct Distance {
  std::uint64_t words = 0;  ///< The number of 32-bit words that differ.
  double largest = 0;       ///< The largest difference of elements; 0 unless they are floats.
};

/// One buffer's results over several runs.
class Agreement {
 public:
  Agreement(std::string_view before, Bytes captured);

  void add_run(Bytes result);

  std::uint64_t changed_words() const { return changed_words_; }
  bool is_identical() const { return identical_; }
  /// Returns the greatest distance between the first run and any later run.
  Distance spread() const { return spread_; }
  /// Returns the distance between the captured result and the run that is closest to it.
  Distance deviation() const { return deviation_.value_or(Distance()); }
  bool is_within_spread() const;

 private:
  Distance distance(std::string_view first, std::string_view second) const;

  Bytes captured_;
  std::optional<Bytes> first_run_;
  std::optional<RealType> type_;
  std::uint64_t changed_words_ = 0;
  bool identical_ = true;
  Distance spread_;
  std::optional<Distance> deviation_;
};

struct RelaunchResult {
  struct Buffer {
    std::uint64_t address = 0;
    std::uint64_t changed_words = 0;
    bool identical = false;
    bool within_spread = false;
    Distance spread;
    Distance deviation;
  };

  std::string gpu;
  std::vector<double> microseconds;  ///< One time for each run.
  std::vector<Buffer> buffers;       ///< Only the buffers that may change.

  void add(std::uint64_t address, const Agreement& agreement);
};

void to_json(nlohmann::json& json, const RelaunchResult& value);
void from_json(const nlohmann::json& json, RelaunchResult& value);

}  // namespace tuner::tracer
