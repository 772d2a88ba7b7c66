#include "tracer/runtime/cuda/watcher.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "platform/errors.hpp"
#include "tracer/runtime/cuda/driver.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"
#include "tracer/runtime/protocol/protocol.hpp"

namespace tuner::tracer {
namespace {

// This is thread-local because CUPTI's callbacks carry no per-thread state.
thread_local int own_calls = 0;

CUmodule module_of(CUlibrary library) {
  CUmodule module = nullptr;
  TUNER_CUDA(cuLibraryGetModule, &module, library);
  return module;
}

CUmodule module_of(CUkernel kernel) {
  return tracer::module_of(Binaries::function_of(reinterpret_cast<CUfunction>(kernel)));
}

/// Returns the module that the call refers to, or null if the call is not known to load one.
CUmodule subject_of(const DriverCall& call) {
  if (const auto launch = as_launch(call)) {
    return module_of(reinterpret_cast<CUkernel>(*launch->function));
  }
  // In all of these the new module is the first parameter.
  if (call.name.starts_with("cuModuleLoad")) return *call.as<cuModuleLoad_params>().module;
  switch (call.id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData:
      return module_of(*call.as<cuLibraryLoadData_params>().library);
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule:
      return *call.as<cuLibraryGetModule_params>().pMod;
    case CUPTI_DRIVER_TRACE_CBID_cuLibraryGetGlobal:
      return module_of(call.as<cuLibraryGetGlobal_params>().library);
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction:
      return module_of(call.as<cuKernelGetFunction_params>().kernel);
    case CUPTI_DRIVER_TRACE_CBID_cuKernelGetAttribute:
      return module_of(call.as<cuKernelGetAttribute_params>().kernel);
    case CUPTI_DRIVER_TRACE_CBID_cuKernelSetAttribute:
      return module_of(call.as<cuKernelSetAttribute_params>().kernel);
    default:
      return nullptr;
  }
}

}  // namespace

OwnCalls::OwnCalls() { ++own_calls; }

OwnCalls::~OwnCalls() { --own_calls; }

std::string Watcher::cupti_name() { return fmt::format("libcupti.so.{}", CUDA_VERSION / 1000); }

SharedLibrary Watcher::cupti_of_program() {
  const std::string name = cupti_name();
  const char* ours = std::getenv(protocol::cupti_variable);
  const bool loaded = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
  return SharedLibrary(loaded || ours == nullptr ? name : ours);
}

Watcher::Watcher(const SharedLibrary& cupti, Listener listener)
    : cupti_(cupti), listener_(std::move(listener)) {
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN> rival{};
  CUpti_SubscriberParams names{CUpti_SubscriberParams_STRUCT_SIZE, "tuner", rival.data(),
                               rival.size()};
  const CUptiResult status = cupti_.function<decltype(cuptiSubscribe_v2)>("cuptiSubscribe_v2")(
      &subscriber_, &on_event, this, &names);
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    throw Unavailable(fmt::format("CUPTI takes one subscriber, and another profiler has it: {}",
                                  rival.front() != 0 ? rival.data() : "it gave no name"));
  }
  if (status != CUPTI_SUCCESS) {
    throw Unavailable(
        fmt::format("CUPTI refused to subscribe, with status {}", static_cast<int>(status)));
  }
  for (const auto event :
       {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING}) {
    cupti_.function<decltype(cuptiEnableCallback)>("cuptiEnableCallback")(
        1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, event);
  }
  cupti_.function<decltype(cuptiEnableDomain)>("cuptiEnableDomain")(1, subscriber_,
                                                                    CUPTI_CB_DOMAIN_DRIVER_API);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library that subscribed has this function.
Watcher::~Watcher() {
  cupti_.function<decltype(cuptiUnsubscribe)>("cuptiUnsubscribe")(subscriber_);
}

void Watcher::on_event(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                       const void* data) {
  Watcher& watcher = *static_cast<Watcher*>(self);
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(
        static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor);
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
      watcher.binaries_.note_loaded(module.moduleId, Bytes(module.pCubin, module.cubinSize));
    } else {
      watcher.binaries_.note_unloaded(module.moduleId);
    }
    return;
  }
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const bool entering = call.callbackSite == CUPTI_API_ENTER;
  watcher.on_call(
      {.id = id,
       .name = call.functionName,
       .entering = entering,
       .result = entering ? CUDA_SUCCESS : *static_cast<const CUresult*>(call.functionReturnValue),
       .parameters = const_cast<void*>(call.functionParams)});
}

void Watcher::on_call(const DriverCall& call) {
  const bool is_own = own_calls > 0;
  const OwnCalls scope;
  // A probed module is claimed too, so that it is never mistaken for its original.
  if (Binaries::has_just_loaded() && (!is_own || call.name == "cuModuleLoadData")) {
    CUmodule module = nullptr;
    try {
      if (!call.entering && call.result == CUDA_SUCCESS) module = subject_of(call);
    } catch (const CudaError&) {
      module = nullptr;  // The call referred to a context other than the current one.
    }
    binaries_.claim_for(module);
  }
  if (!is_own) listener_(call);
}

}  // namespace tuner::tracer
