#include "tracer/runtime/injected/chains.hpp"

#include <algorithm>
#include <utility>

namespace tuner::tracer {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_pause = 100ms;
constexpr auto longest_chain = 2000ms;

bool has(std::string_view name, std::string_view part) {
  return name.find(part) != std::string_view::npos;
}

bool copies_memory(const DriverCall& call) {
  return call.name.starts_with("cuMemcpy") || call.name.starts_with("cuMemset");
}

/// Both calls take the stream as their first parameter.
bool ends_its_stream(const DriverCall& call) {
  return call.name.starts_with("cuStreamSynchronize") || call.name.starts_with("cuStreamDestroy");
}

bool waits_for_gpu(const DriverCall& call) {
  const std::string_view name = call.name;
  return name.starts_with("cuCtxSynchronize") || name == "cuEventSynchronize" ||
         ((name.starts_with("cuMemcpy") || name.starts_with("cuMemFree")) && !has(name, "Async"));
}

/// An event that we recorded during stream capture would become part of the program's graph.
bool begins_capture(const DriverCall& call) {
  return call.name.starts_with("cuStreamBeginCapture");
}

bool waits_for_event(const DriverCall& call) { return call.name.starts_with("cuStreamWaitEvent"); }

}  // namespace

bool is_dependent(const LaunchCall& launch) {
  return std::ranges::any_of(launch.attributes, [](const CUlaunchAttribute& each) {
    return each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           each.value.programmaticStreamSerializationAllowed != 0;
  });
}

CUevent programmatic_event(const LaunchCall& launch) {
  for (const CUlaunchAttribute& each : launch.attributes) {
    if (each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) {
      return each.value.programmaticEvent.event;
    }
    if (each.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT) {
      return each.value.launchCompletionEvent.event;
    }
  }
  return nullptr;
}

Chains::Key Chains::key_of(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) {
    return {stream, current_context(), std::this_thread::get_id()};
  }
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return {nullptr, current_context()};
  return {stream};
}

bool Chains::cares_for(const DriverCall& call) {
  return as_launch(call) || launches_graph(call) || copies_memory(call) || ends_its_stream(call) ||
         waits_for_gpu(call) || begins_capture(call) || waits_for_event(call);
}

std::vector<ChainEnd> Chains::ended_by(const DriverCall& call) {
  if (open_.empty()) return {};
  const auto end_stream = [&](CUstream stream) {
    const Key ended = key_of(stream);
    return end_if([&](const Key& key, const Open& /*open*/) { return key == ended; });
  };
  if (const auto launch = as_launch(call)) {
    const auto found = open_.find(key_of(launch->stream));
    if (found == open_.end() || found->second.awaits_event || is_dependent(*launch)) return {};
    return end_stream(launch->stream);
  }
  if (copies_memory(call) || launches_graph(call)) {
    for (auto& [key, open] : open_) {
      Chain& chain = *open.end.chain;
      chain.fresh_constants.clear();
      if (chain.repeat) chain.repeat->constants_are_fresh = false;
    }
  }
  if (launches_graph(call)) {
    return end_stream(stream_in(call, call.as<cuGraphLaunch_params>().hStream));
  }
  if (ends_its_stream(call)) {
    return end_stream(stream_in(call, call.as<cuStreamSynchronize_params>().hStream));
  }
  if (waits_for_event(call)) return await_event(call);
  if (begins_capture(call)) return end_all();
  if (!waits_for_gpu(call)) return {};
  return end_if([](const Key& /*key*/, const Open& open) {
    return open.launcher == std::this_thread::get_id();
  });
}

std::vector<ChainEnd> Chains::await_event(const DriverCall& call) {
  const auto& wait = call.as<cuStreamWaitEvent_params>();
  CUstream stream = stream_in(call, wait.hStream);
  const auto event = events_.find(wait.hEvent);
  if (event == events_.end() || !executes_immediately(stream)) return {};
  const std::shared_ptr<Chain> chain = event->second;
  const Key waiter = key_of(stream);
  std::vector<ChainEnd> ended = end_if(
      [&](const Key& key, const Open& open) { return key == waiter && open.end.chain != chain; });
  // The chain spans two streams, so events in one stream cannot time it.
  if (chain->repeat) chain->repeat->is_valid = false;
  Open& open = open_[waiter];
  open.end.chain = chain;
  open.launcher = std::this_thread::get_id();
  open.awaits_event = true;
  return ended;
}

std::vector<ChainEnd> Chains::end_all() {
  return end_if([](const Key& /*key*/, const Open& /*open*/) { return true; });
}

std::vector<ChainEnd> Chains::end_if(const std::function<bool(const Key&, const Open&)>& ends) {
  std::vector<ChainEnd> ended;
  std::erase_if(open_, [&](const auto& entry) {
    const auto& [key, open] = entry;
    if (!ends(key, open)) return false;
    if (!open.end.has_work()) return true;
    ChainEnd end = open.end;
    // Another thread's default stream has no handle here, but the legacy stream waits for it.
    if (end.stream == CU_STREAM_PER_THREAD && key.thread != std::this_thread::get_id()) {
      end.stream = CU_STREAM_LEGACY;
    }
    const ContextScope scope(end.context);
    if (!executes_immediately(end.stream)) return false;
    ended.push_back(std::move(end));
    return true;
  });
  // An event can be destroyed or recorded again, so its handle must not outlive the chains.
  if (open_.empty()) events_.clear();
  return ended;
}

std::vector<ChainEnd> Chains::take_overdue_work() {
  std::vector<ChainEnd> overdue;
  const auto now = Chain::Clock::now();
  for (auto& [key, open] : open_) {
    ChainEnd& end = open.end;
    if (!end.has_work() || end.stream == CU_STREAM_PER_THREAD ||
        (now - end.chain->last_launch < longest_pause && now - open.idle_at < longest_chain)) {
      continue;
    }
    const ContextScope scope(end.context);
    if (!executes_immediately(end.stream)) continue;
    overdue.push_back(end);
    end.pending_launches.clear();
    end.stops_repeat = false;
    end.chain->is_cut = true;
  }
  return overdue;
}

ChainEnd& Chains::add(const LaunchCall& launch, CUfunction kernel) {
  Open& open = open_[key_of(launch.stream)];
  ChainEnd& end = open.end;
  const bool follows = std::exchange(open.awaits_event, false) || is_dependent(launch);
  if (!end.chain || (!follows && !end.has_work())) {
    end.chain = std::make_shared<Chain>(Chain{kernel});
  }
  end.context = current_context();
  end.stream = launch.stream;
  open.launcher = std::this_thread::get_id();
  Chain& chain = *end.chain;
  chain.last_launch = Chain::Clock::now();
  if (!end.has_work()) open.idle_at = chain.last_launch;
  if (++chain.launches > 1) {
    kernels_[chain.head].insert({chain.head, kernel});
    overlapping_.insert({chain.head, kernel});
  }
  if (CUevent event = programmatic_event(launch)) events_[event] = end.chain;
  return end;
}

ChainEnd* Chains::find(CUstream stream) {
  const auto found = open_.find(key_of(stream));
  return found == open_.end() ? nullptr : &found->second.end;
}

bool Chains::has_work() const {
  return std::ranges::any_of(open_, [](const auto& entry) { return entry.second.end.has_work(); });
}

const std::set<CUfunction>* Chains::kernels_from(CUfunction head) const {
  const auto found = kernels_.find(head);
  return found == kernels_.end() ? nullptr : &found->second;
}

void Chains::forget() {
  events_.clear();
  kernels_.clear();
  overlapping_.clear();
}

}  // namespace tuner::tracer
