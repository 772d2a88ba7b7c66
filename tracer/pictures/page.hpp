// One HTML page that needs no network. Its script and style are in page/.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "platform/files.hpp"
#include "tracer/diagnose/explanation.hpp"

namespace tuner::tracer {

struct PageTrace {
  std::string name;
  std::string origin;  ///< Where and when it was recorded.
  const Explanation* explanation = nullptr;
};

/// With `compared`, the first two traces are shown side by side, below a table of their gaps.
/// `parts` is the folder with the script and style. `campaign` is null, or the data that
/// page/campaign.js shows at the top.
std::string write_page(const std::vector<PageTrace>& page_traces, bool compared,
                       const nlohmann::json& campaign, const Path& parts);

}  // namespace tuner::tracer
