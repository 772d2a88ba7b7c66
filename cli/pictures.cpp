#include "cli/pictures.hpp"

#include <fmt/core.h>

#include <sstream>

#include "harness/machine/installation.hpp"
#include "platform/json.hpp"
#include "platform/outputs.hpp"
#include "tracer/report/perfetto.hpp"

namespace tuner::cli {
namespace {

constexpr OutputKind page{"a page", "<!-- tuner page, SHA-256 ", " -->\n"};
/// The trace event format keeps `otherData` for metadata. This also closes the document.
constexpr OutputKind perfetto{"a file for Perfetto", R"(,"otherData":{"tuner_sha256":")", "\"}}\n"};

/// Without its closing brace.
std::string perfetto_body(const std::vector<tracer::Exhibit>& exhibits) {
  std::vector<const tracer::Trace*> traces;
  traces.reserve(exhibits.size());
  for (const tracer::Exhibit& exhibit : exhibits) traces.push_back(exhibit.explanation->trace);
  std::ostringstream out;
  write_perfetto(traces, out);
  std::string body = std::move(out).str();
  body.resize(body.rfind('}'));
  return body;
}

}  // namespace

void check_pictures(const PictureOptions& options) {
  if (options.html) const OutputFile checked(*options.html, page);
  if (options.perfetto) const OutputFile checked(*options.perfetto, perfetto);
  if (!options.html || !options.perfetto) return;
  const auto resolved = [](const Path& file) {
    std::error_code no_path;  // As for a pipe behind /dev/fd.
    const Path found = weakly_canonical(absolute(file), no_path);
    return no_path ? file : found;
  };
  if (resolved(*options.html) == resolved(*options.perfetto)) {
    throw InputError("--html and --perfetto name the same file");
  }
}

void write_pictures(const PictureOptions& options, const std::vector<tracer::Exhibit>& exhibits,
                    bool compared, const Json& campaign, const Console& console) {
  if (!options.html && !options.perfetto) return;
  if (exhibits.empty() && (options.perfetto || campaign.is_null())) {
    throw InputError("there is no trace to draw");
  }
  if (options.html) {
    OutputFile(*options.html, page)
        .write(write_page(exhibits, compared, campaign, harness::installation::shared("page")));
    console.say(fmt::format("Wrote {}\n", *options.html));
  }
  if (options.perfetto) {
    OutputFile(*options.perfetto, perfetto).write(perfetto_body(exhibits));
    console.say(fmt::format("Wrote {}\n", *options.perfetto));
  }
}

}  // namespace tuner::cli
