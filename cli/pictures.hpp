#pragma once

#include <vector>

#include "cli/commands.hpp"
#include "tracer/report/page.hpp"

namespace tuner::cli {

/// Throws InputError if a file that was asked for cannot or must not be written.
void check_pictures(const PictureOptions& options);

/// Writes whichever files were asked for.
void write_pictures(const PictureOptions& options, const std::vector<tracer::Exhibit>& exhibits,
                    bool compared, const nlohmann::json& campaign, const Console& console);

}  // namespace tuner::cli
