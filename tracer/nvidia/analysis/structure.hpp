#pragma once

#include <vector>

#include "tracer/model/phase.hpp"
#include "tracer/model/regions.hpp"
#include "tracer/nvidia/analysis/sites.hpp"

namespace tuner::tracer::nvidia {

/// A kernel as sites and the phases between them.
struct Structure {
  std::vector<Site> sites;
  std::vector<Region> regions;
  std::vector<Phase> phases;  ///< One for each region, named after the region's contents.
};

/// `labels` is empty, or holds for each instruction the name that the source gives it, if any.
Structure analyse_structure(const Code& code, const ControlFlow& flow, ProbeKind kind,
                            std::vector<Site> sites, const std::vector<std::string>& labels = {});

}  // namespace tuner::tracer::nvidia
