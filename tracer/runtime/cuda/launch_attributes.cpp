#include "tracer/runtime/cuda/launch_attributes.hpp"

#include <bit>

#include "tracer/runtime/cuda/driver.hpp"

namespace tuner::tracer {
namespace {

std::optional<AccessPolicy> policy_of(const CUaccessPolicyWindow& window) {
  if (window.num_bytes == 0) return std::nullopt;
  std::size_t limit = 0;
  TUNER_CUDA(cuCtxGetLimit, &limit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
  return AccessPolicy{{std::bit_cast<std::uint64_t>(window.base_ptr), window.num_bytes},
                      window.hitRatio,
                      window.hitProp,
                      window.missProp,
                      limit};
}

void take(const CUlaunchAttribute& attribute, LaunchAttributes& all) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
      all.preferred_cluster = {value.preferredClusterDim.x, value.preferredClusterDim.y,
                               value.preferredClusterDim.z};
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      all.cluster_scheduling_policy = value.clusterSchedulingPolicyPreference;
      break;
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      all.shared_carveout_percent = value.sharedMemCarveout;
      break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
      all.priority = value.priority;
      break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      all.memory_sync_domain = value.memSyncDomain;
      break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
      all.memory_sync_domain_map = {value.memSyncDomainMap.default_, value.memSyncDomainMap.remote};
      break;
    case CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING:
      all.nvlink_scheduling = value.nvlinkUtilCentricScheduling;
      break;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      all.access_policy = policy_of(value.accessPolicyWindow);
      break;
    default:
      break;
  }
}

}  // namespace

LaunchAttributes attributes_of(const LaunchCall& launch) {
  LaunchAttributes all;
  // cuda.h marks these as valid for streams. The query fails on a GPU that lacks the attribute.
  for (const auto id :
       {CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, CU_LAUNCH_ATTRIBUTE_PRIORITY,
        CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
        CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING}) {
    CUlaunchAttribute inherited{id, {}, {}};
    if (TUNER_CUDA_STATUS(cuStreamGetAttribute, launch.stream, id, &inherited.value) ==
        CUDA_SUCCESS) {
      take(inherited, all);
    }
  }
  for (const CUlaunchAttribute& own : launch.attributes) take(own, all);
  return all;
}

std::vector<CUlaunchAttribute> driver_attributes(const LaunchSettings& settings) {
  std::vector<CUlaunchAttribute> all;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return all.emplace_back(CUlaunchAttribute{id, {}, {}}).value;
  };
  if (const auto [x, y, z] = settings.cluster; x != 0) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {x, y, z};
  }
  if (settings.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  const LaunchAttributes& stored = settings.attributes;
  if (stored.preferred_cluster) {
    const auto [x, y, z] = *stored.preferred_cluster;
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION).preferredClusterDim = {x, y, z};
  }
  if (stored.cluster_scheduling_policy) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
        .clusterSchedulingPolicyPreference =
        static_cast<CUclusterSchedulingPolicy>(*stored.cluster_scheduling_policy);
  }
  if (stored.shared_carveout_percent) {
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT).sharedMemCarveout =
        *stored.shared_carveout_percent;
  }
  if (stored.priority) add(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = *stored.priority;
  if (stored.memory_sync_domain) {
    add(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN).memSyncDomain =
        static_cast<CUlaunchMemSyncDomain>(*stored.memory_sync_domain);
  }
  if (stored.memory_sync_domain_map) {
    const auto [usual, remote] = *stored.memory_sync_domain_map;
    add(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP).memSyncDomainMap = {usual, remote};
  }
  if (stored.nvlink_scheduling.value_or(0) != 0) {
    add(CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING).nvlinkUtilCentricScheduling = 1;
  }
  if (const auto& policy = stored.access_policy) {
    add(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW).accessPolicyWindow = {
        std::bit_cast<void*>(policy->window.address), policy->window.bytes, policy->hit_ratio,
        static_cast<CUaccessProperty>(policy->hit_property),
        static_cast<CUaccessProperty>(policy->miss_property)};
  }
  return all;
}

}  // namespace tuner::tracer
