// CUDA graphs whose nodes are kernels, by the contracts in <cuda.h>.
//
// Nodes run in an order that their dependencies allow, and otherwise the last first, so that a missing one shows.
#include "machine.hpp"
#include "simulator.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): <cuda.h> has named these three.

struct CUgraphNode_st {
  CUgraph graph;
  std::size_t depth;  ///< More than that of each node that it depends on.
  std::function<void()> body;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

/// A launch shares the nodes, so it outlasts both the graph and this.
struct CUgraphExec_st {
  std::shared_ptr<const std::vector<CUgraphNode_st>> nodes;
};

// NOLINTEND(readability-identifier-naming)

namespace simulator {
namespace {

std::atomic<graph_call> refused_call{graph_call::none};
std::atomic<std::size_t> calls_until_refusal{0};

bool refuses(graph_call call) {
  if (refused_call != call) return false;
  if (calls_until_refusal != 0) {
    --calls_until_refusal;
    return false;
  }
  ++counts().refusals;
  return true;
}

}  // namespace

void refuse(graph_call call, std::size_t after) {
  calls_until_refusal = after;
  refused_call = call;
}

CUresult add_node(CUgraphNode* added, CUgraph graph, std::span<const CUgraphNode> dependencies,
                  std::function<void()> body) {
  if (graph == nullptr || refuses(graph_call::add_node)) return CUDA_ERROR_INVALID_VALUE;
  std::size_t depth = 0;
  for (CUgraphNode each : dependencies) {
    if (each == nullptr || each->graph != graph) return CUDA_ERROR_INVALID_VALUE;
    depth = std::max(depth, each->depth + 1);
  }
  *added = &graph->nodes.emplace_back(CUgraphNode_st{graph, depth, std::move(body)});
  return CUDA_SUCCESS;
}

}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (refuses(graph_call::create)) return CUDA_ERROR_OUT_OF_MEMORY;
  *graph = new CUgraph_st;
  ++counts().live_graphs;
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  if (graph == nullptr) return CUDA_ERROR_INVALID_VALUE;
  delete graph;
  --counts().live_graphs;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  if (graph == nullptr || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  if (current_contexts().empty()) return CUDA_ERROR_INVALID_CONTEXT;
  if (refuses(graph_call::instantiate)) return CUDA_ERROR_OUT_OF_MEMORY;
  std::vector<CUgraphNode_st> nodes(graph->nodes.rbegin(), graph->nodes.rend());
  std::ranges::stable_sort(nodes, {}, &CUgraphNode_st::depth);
  *executable = new CUgraphExec_st{std::make_shared<const std::vector<CUgraphNode_st>>(std::move(nodes))};
  ++counts().live_graphs;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  if (executable == nullptr) return CUDA_ERROR_INVALID_VALUE;
  delete executable;
  --counts().live_graphs;
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  if (executable == nullptr || refuses(graph_call::launch)) return CUDA_ERROR_INVALID_VALUE;
  counts().replayed_kernels += executable->nodes->size();
  return enqueue_on(stream, [nodes = executable->nodes] {
    for (const CUgraphNode_st& each : *nodes) each.body();
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
