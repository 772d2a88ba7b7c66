// Keeps nvdisasm's listings between runs, since it takes half a second even for a tiny kernel.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "platform/storage/text_cache.hpp"

namespace tuner::tracer::nvidia {

/// While this exists, the process keeps its listings in the folder. There can be only one, and it
/// must outlive all threads that decode.
class ListingCache {
 public:
  explicit ListingCache(const Path& folder);
  ListingCache(const ListingCache&) = delete;
  ListingCache& operator=(const ListingCache&) = delete;
  ~ListingCache();

  /// Returns what `run` returns, or what it returned for the same decoder, arguments and binary.
  static std::string find_or_run(const Path& nvdisasm, const std::vector<std::string>& arguments,
                                 std::string_view cubin, const std::function<std::string()>& run);

 private:
  TextCache texts_;
};

}  // namespace tuner::tracer::nvidia
