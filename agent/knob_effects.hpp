// Infers which knobs bear on which causes of lost time, and in which direction.
#pragma once

#include "agent/interface/environment.hpp"

namespace tuner::agent {

class KnobEffects {
 public:
  /// Learns from two iterations that differ in one knob, if both were traced.
  void learn(const Trial& parent, const Trial& child);

  /// Returns the share of the cause's cost that a larger value of the knob is expected to remove,
  /// from -1 to 1. It is negative if a smaller value helps. The knob's name gives a first guess,
  /// which one measurement outweighs.
  double relief_by_raising(const std::string& knob, const std::string& cause) const;

 private:
  struct Observations {
    double relief = 0;  ///< Their sum.
    int count = 0;
  };

  std::map<std::pair<std::string, std::string>, Observations> observed_;  ///< By knob and cause.
};

}  // namespace tuner::agent
