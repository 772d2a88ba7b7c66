#include "tracer/runtime/interceptor.hpp"

#include <cupti.h>
#include <fmt/core.h>

#include <map>
#include <mutex>
#include <set>

#include "platform/errors.hpp"
#include "tracer/binary/cubin.hpp"
#include "tracer/runtime/driver.hpp"

namespace tuner::tracer {
namespace {

using Image = std::shared_ptr<const Bytes>;

constexpr std::array watched_calls{
    CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
    CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,  CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz};

/// The fields have the same names in cuLaunchKernel's parameters and in a CUlaunchConfig.
template <class Sizes>
ObservedLaunch launch_of(const Sizes& sizes) {
  return {.kernel = {},
          .cubin = nullptr,
          .blocks = std::uint64_t{sizes.gridDimX} * sizes.gridDimY * sizes.gridDimZ,
          .threads_per_block = sizes.blockDimX * sizes.blockDimY * sizes.blockDimZ,
          .shared_bytes = sizes.sharedMemBytes};
}

/// The library or module that a launched handle belongs to. It is usually a CUkernel.
const void* owner_of(CUfunction handle) {
  CUlibrary library = nullptr;
  if (TUNER_CUDA_STATUS(cuKernelGetLibrary, &library, reinterpret_cast<CUkernel>(handle)) ==
      CUDA_SUCCESS) {
    return library;
  }
  CUmodule module = nullptr;
  return TUNER_CUDA_STATUS(cuFuncGetModule, &module, handle) == CUDA_SUCCESS ? module : nullptr;
}

}  // namespace

struct Interceptor::State {
  SharedLibrary cupti{fmt::format("libcupti.so.{}", CUDA_VERSION / 1000)};
  CUpti_SubscriberHandle subscriber = nullptr;

  std::mutex mutex;
  std::map<const void*, Image> by_owner;
  std::set<Bytes> loaded;
  Substitute substitute;
  bool observing = false;
  std::vector<std::pair<CUfunction, ObservedLaunch>> launches;

  static void CUPTIAPI on_event(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void* data) {
    State& state = *static_cast<State*>(self);
    const std::scoped_lock lock(state.mutex);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      const auto& module = *static_cast<const CUpti_ModuleResourceData*>(
          static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
      state.loaded.emplace(module.pCubin, module.cubinSize);
    } else {
      state.on_call(id, *static_cast<const CUpti_CallbackData*>(data));
    }
  }

  void on_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
    // CUPTI declares the parameters const, yet the driver launches what is written there. Callers
    // check that the probes fired.
    void* parameters = const_cast<void*>(call.functionParams);
    const bool entering = call.callbackSite == CUPTI_API_ENTER;
    const bool succeeded =
        !entering && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
    if (id == CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData) {
      const auto& load = *static_cast<cuLibraryLoadData_params*>(parameters);
      if (succeeded) remember(*load.library, load.code);
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData) {
      const auto& load = *static_cast<cuModuleLoadData_params*>(parameters);
      if (succeeded) remember(*load.module, load.image);
    } else if (!entering || !observing) {
      return;
    } else if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel ||
               id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz) {
      auto& launch = *static_cast<cuLaunchKernel_params*>(parameters);
      on_launch(launch.f, launch_of(launch), call.symbolName);
    } else {
      auto& launch = *static_cast<cuLaunchKernelEx_params*>(parameters);
      on_launch(launch.f, launch_of(*launch.config), call.symbolName);
    }
  }

  void remember(const void* owner, const void* image) {
    const auto size = Elf::size_in_memory(image);
    by_owner[owner] =
        size ? std::make_shared<Bytes>(static_cast<const char*>(image), *size) : nullptr;
  }

  void on_launch(CUfunction& function, ObservedLaunch launch, const char* name) {
    launch.kernel = name != nullptr ? name : "";
    launches.emplace_back(function, std::move(launch));
    if (substitute.function != nullptr && substitute.launch + 1 == launches.size()) {
      function = substitute.function;
    }
  }

  /// Different cuDNN kernels share one name, so the handle decides. From a fatbin the driver picks
  /// the cubin; then the name must do, and only where it is unique.
  Image find_binary(CUfunction handle, const std::string& kernel) {
    const void* owner = owner_of(handle);
    const std::scoped_lock lock(mutex);
    if (const Image& image = by_owner[owner]) return image;
    Image found;
    for (const Bytes& cubin : loaded) {
      if (Cubin(cubin).find_kernel(kernel) == nullptr) continue;
      if (found) return nullptr;
      found = std::make_shared<Bytes>(cubin);
    }
    return found;
  }
};

Interceptor::Interceptor() : state_(std::make_unique<State>()) {
  const SharedLibrary& cupti = state_->cupti;
  const CUptiResult status = cupti.function<decltype(cuptiSubscribe)>("cuptiSubscribe")(
      &state_->subscriber, &State::on_event, state_.get());
  if (status != CUPTI_SUCCESS) {
    throw Unavailable(fmt::format("CUPTI refused to subscribe (status {}); is a profiler attached?",
                                  static_cast<int>(status)));
  }
  auto* enable = cupti.function<decltype(cuptiEnableCallback)>("cuptiEnableCallback");
  enable(1, state_->subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
  for (const auto call : watched_calls) {
    enable(1, state_->subscriber, CUPTI_CB_DOMAIN_DRIVER_API, call);
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library that subscribed has this function.
Interceptor::~Interceptor() {
  state_->cupti.function<decltype(cuptiUnsubscribe)>("cuptiUnsubscribe")(state_->subscriber);
}

std::vector<ObservedLaunch> Interceptor::observe(const std::function<void()>& work,
                                                 Substitute substitute) {
  state_->launches.clear();
  state_->substitute = substitute;
  state_->observing = true;
  work();
  state_->observing = false;
  std::vector<ObservedLaunch> launches;
  for (auto& [handle, launch] : state_->launches) {
    launch.cubin = state_->find_binary(handle, launch.kernel);
    launches.push_back(launch);
  }
  return launches;
}

}  // namespace tuner::tracer
