#include "tracer/nvidia/decode/listing_cache.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "platform/hash.hpp"
#include "platform/timed_step.hpp"

namespace tuner::tracer::nvidia {
namespace {

constexpr std::uint64_t most_listing_bytes = std::uint64_t{256} << 20;

// This is global because everything that decodes would otherwise have to pass it on.
std::atomic<const ListingCache*> listing_cache = nullptr;

std::string decoder_checksum(const Path& nvdisasm) {
  static std::mutex mutex;
  static std::map<Path, std::string> checksums;
  const std::scoped_lock lock(mutex);
  std::string& checksum = checksums[nvdisasm];
  if (checksum.empty()) checksum = sha256_of_file(nvdisasm);
  return checksum;
}

}  // namespace

ListingCache::ListingCache(const Path& folder) : texts_(folder, most_listing_bytes) {
  listing_cache = this;
}

ListingCache::~ListingCache() {
  listing_cache = nullptr;
  texts_.trim();
}

std::string ListingCache::find_or_run(const Path& nvdisasm,
                                      const std::vector<std::string>& arguments,
                                      std::string_view cubin,
                                      const std::function<std::string()>& run) {
  const ListingCache* cache = listing_cache;
  if (cache == nullptr) return run();
  const std::string key =
      hash_of_parts({decoder_checksum(nvdisasm), hash_of_parts(arguments), sha256(cubin)});
  if (auto listing = cache->texts_.find(key)) return *std::move(listing);
  const TimedStep step("background: nvdisasm");
  std::string listing = run();
  cache->texts_.store(key, listing);
  return listing;
}

}  // namespace tuner::tracer::nvidia
