// nlohmann_json as this project uses it. Include it from source files only: it is slow to compile.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "platform/enum_names.hpp"
#include "platform/errors.hpp"

namespace tuner {

using Json = nlohmann::json;

/// Replaces invalid UTF-8, on which a plain `dump` throws. Compilers and models can emit it.
std::string dump(const Json& json, int indent = -1);

/// Parses untrusted text. It drops values below depth `deepest`, as copying and printing recurse.
Json parse_json(const std::string& text, int deepest);

/// The same as `Json::parse`, which would compile the parser again in each file that calls it.
Json parse_json(const std::string& text);

/// Every stored document has a `version`. One from a later release is refused, not misread.
void require_version(const Json& document, const std::string& format, int newest);

}  // namespace tuner

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) {
    to = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<T>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

template <tuner::NamedEnum Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(json& to, Enum value) { to = tuner::name_of(value); }
  static void from_json(const json& from, Enum& value) {
    const std::optional<Enum> named = tuner::from_name<Enum>(from.get<std::string>());
    if (!named) throw tuner::InputError("stored data holds the unknown name " + tuner::dump(from));
    value = *named;
  }
};

/// For the bodies of `to_json` and `from_json`, whose parameters must be named `json` and `value`.
#define TUNER_WRITE(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TUNER_WRITE_ONE, __VA_ARGS__))
#define TUNER_READ(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TUNER_READ_ONE, __VA_ARGS__))
/// For members that an earlier version did not have.
#define TUNER_READ_IF_THERE(...) \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TUNER_READ_ONE_IF_THERE, __VA_ARGS__))

#define TUNER_WRITE_ONE(member) json[#member] = value.member;
#define TUNER_READ_ONE(member) json.at(#member).get_to(value.member);
#define TUNER_READ_ONE_IF_THERE(member) \
  if (json.contains(#member)) TUNER_READ_ONE(member)

/// Defines `to_json` and `from_json`, for a type whose header declares them.
#define TUNER_JSON(Type, ...)                                                        \
  void to_json(nlohmann::json& json, const Type& value) { TUNER_WRITE(__VA_ARGS__) } \
  void from_json(const nlohmann::json& json, Type& value) { TUNER_READ(__VA_ARGS__) }

/// Like TUNER_JSON, but also writes and checks a `version`.
#define TUNER_VERSIONED_JSON(Type, format, newest, ...)     \
  void to_json(nlohmann::json& json, const Type& value) {   \
    json["version"] = newest;                               \
    TUNER_WRITE(__VA_ARGS__)                                \
  }                                                         \
  void from_json(const nlohmann::json& json, Type& value) { \
    ::tuner::require_version(json, format, newest);         \
    TUNER_READ(__VA_ARGS__)                                 \
  }
