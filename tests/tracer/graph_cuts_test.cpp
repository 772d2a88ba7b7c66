#include "tracer/capture/graph_cuts.hpp"

#include "tests/support/catch.hpp"

namespace tuner::test {
namespace {

using tracer::GraphCuts;
using tracer::OrderedNode;

TEST_CASE("a graph is cut between overlapping kernels only if the overlap may be given up") {
  const std::vector<OrderedNode> chain{{}, {{0}, {0}}, {{1}}};
  const GraphCuts keeping(chain, GraphCuts::Overlap::kept);
  CHECK(keeping.cut_for(0) == 0U);
  CHECK_FALSE(keeping.cut_for(1));
  CHECK(keeping.cut_for(2) == 2U);
  CHECK(GraphCuts(chain, GraphCuts::Overlap::given_up).cut_for(1) == 1U);
}

TEST_CASE("a graph is not cut between a kernel that may wait and another branch") {
  // Node 1 runs beside nodes 2 and 3, and node 4 joins them.
  std::vector<OrderedNode> fork{{}, {{0}}, {{0}}, {{2}}, {{1, 3}}};
  CHECK(GraphCuts(fork, GraphCuts::Overlap::given_up).cut_for(3) == 3U);
  fork[1].may_wait = true;
  const GraphCuts cuts(fork, GraphCuts::Overlap::given_up);
  CHECK(cuts.cut_for(2) == 1U);
  CHECK_FALSE(cuts.cut_for(3));
  CHECK(cuts.cut_for(4) == 4U);
}

}  // namespace
}  // namespace tuner::test
