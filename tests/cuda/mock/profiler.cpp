// CUPTI's range profiler on a machine that forbids counters. The file `profiler` beside this
// library may say `hang` or `crash` instead. Each try adds a line to the file `profiler_tries`.
#include <cupti_profiler_target.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <string>

#include "tests/cuda/mock/mock.hpp"

using namespace tuner::test::mock;

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*pParams*/) {
  std::ofstream(file_beside_library("profiler_tries"), std::ios::app) << "tried\n";
  std::string behaviour;
  std::ifstream(file_beside_library("profiler")) >> behaviour;
  if (behaviour == "hang") pause();
  if (behaviour == "crash") kill(getpid(), SIGKILL);
  return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}
