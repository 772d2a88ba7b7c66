#include "tracer/model/experiment.hpp"

#include "platform/json.hpp"

namespace tuner::tracer {

TUNER_JSON(Experiment, subject, condition, edit, offsets, delay_cycles, original_microseconds,
           microseconds, dropped)

void to_json(Json& json, const ExperimentRequest& value) {
  TUNER_WRITE(delay_cycles);
  if (const auto* lines = std::get_if<ExperimentRequest::Lines>(&value.code)) {
    json["lines"] = {lines->first, lines->last};
  } else {
    json["phase"] = std::get<std::string>(value.code);
  }
}

void from_json(const Json& json, ExperimentRequest& value) {
  TUNER_READ(delay_cycles);
  if (json.contains("lines")) {
    value.code = ExperimentRequest::Lines{json["lines"].at(0), json["lines"].at(1)};
  } else {
    value.code = json.at("phase").get<std::string>();
  }
}

}  // namespace tuner::tracer
