#include "cli/output/pictures.hpp"

#include <fmt/core.h>

#include <sstream>

#include "platform/installation.hpp"
#include "platform/json.hpp"
#include "platform/storage/outputs.hpp"
#include "tracer/pictures/perfetto.hpp"

namespace tuner::cli {
namespace {

constexpr OutputKind page{"a page", "<!-- tuner page, SHA-256 ", " -->\n"};
/// The trace event format reserves `otherData` for metadata. The trailer also closes the JSON.
constexpr OutputKind perfetto{"a file for Perfetto", R"(,"otherData":{"tuner_sha256":")", "\"}}\n"};

/// Omits the closing brace, which the checksum trailer supplies.
std::string perfetto_body(const std::vector<tracer::PageTrace>& page_traces) {
  std::vector<const tracer::Trace*> traces;
  traces.reserve(page_traces.size());
  for (const tracer::PageTrace& shown : page_traces) traces.push_back(shown.explanation->trace);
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
    std::error_code no_path;  // Set for a pipe behind /dev/fd, for example.
    const Path found = weakly_canonical(absolute(file), no_path);
    return no_path ? file : found;
  };
  if (resolved(*options.html) == resolved(*options.perfetto)) {
    throw InputError("--html and --perfetto name the same file");
  }
}

void write_pictures(const PictureOptions& options,
                    const std::vector<tracer::PageTrace>& page_traces, bool compared,
                    const Json& campaign, const Console& console) {
  if (!options.html && !options.perfetto) return;
  if (page_traces.empty() && (options.perfetto || campaign.is_null())) {
    throw InputError("there is no trace to draw");
  }
  if (options.html) {
    OutputFile(*options.html, page)
        .write(write_page(page_traces, compared, campaign, installation::shared("page")));
    console.say(fmt::format("Wrote {}\n", *options.html));
  }
  if (options.perfetto) {
    OutputFile(*options.perfetto, perfetto).write(perfetto_body(page_traces));
    console.say(fmt::format("Wrote {}\n", *options.perfetto));
  }
}

}  // namespace tuner::cli
