#pragma once

#include <vector>

#include "cli/output/console.hpp"
#include "tracer/pictures/page.hpp"

namespace tuner::cli {

struct PictureOptions {
  std::optional<std::string> html;
  std::optional<std::string> perfetto;
};

/// Throws InputError if a file that was asked for cannot or must not be written.
void check_pictures(const PictureOptions& options);

/// Writes whichever files were asked for.
void write_pictures(const PictureOptions& options,
                    const std::vector<tracer::PageTrace>& page_traces, bool compared,
                    const nlohmann::json& campaign, const Console& console);

}  // namespace tuner::cli
