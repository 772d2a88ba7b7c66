#include "tracer/runtime/cuda/interceptor.hpp"

#include <utility>

#include "platform/scope_exit.hpp"
#include "tracer/runtime/cuda/launch_call.hpp"

namespace tuner::tracer {

Interceptor::Interceptor() {
  watcher_ = std::make_unique<Watcher>(
      SharedLibrary(Watcher::cupti_name()), [this](const DriverCall& call) {
        const auto launch = observing_ && call.entering ? as_launch(call) : std::nullopt;
        if (!launch) return;
        launches_.push_back(
            {{{}, *launch->function, nullptr}, launch->shape, launch->shared_bytes});
        if (substitute_.function != nullptr && substitute_.launch + 1 == launches_.size()) {
          *launch->function = substitute_.function;
        }
      });
}

Interceptor::~Interceptor() = default;

std::vector<ObservedLaunch> Interceptor::observe(const std::function<void()>& work,
                                                 Substitute substitute) {
  substitute_ = substitute;
  launches_.clear();
  observing_ = true;
  const ScopeExit stop_observing([&] { observing_ = false; });
  work();
  const OwnCalls scope;
  for (ObservedLaunch& launch : launches_) {
    launch.kernel = watcher_->binaries().identify(launch.kernel.function);
  }
  return std::exchange(launches_, {});
}

}  // namespace tuner::tracer
