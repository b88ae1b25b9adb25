// The usual way to conformers: 100 from ETKDG, minimised with MMFF94, and written by rising energy.
// Usage: conformers_with_rdkit SMILES OUT.sdf
//
// It has threads of its own, since with RDKit's a run keeps only 1.3 of two cores busy.
#include <GraphMol/DistGeomHelpers/Embedder.h>
#include <GraphMol/FileParsers/MolWriters.h>
#include <GraphMol/ForceFieldHelpers/MMFF/MMFF.h>
#include <GraphMol/MolOps.h>
#include <GraphMol/SmilesParse/SmilesParse.h>

#include <future>
#include <map>
#include <memory>
#include <thread>

namespace {

constexpr unsigned conformer_count = 100;

using by_energy = std::multimap<double, RDGeom::POINT3D_VECT>;

by_energy find_some(RDKit::RWMol graph, unsigned count, unsigned seed) {
  RDKit::DGeomHelpers::EmbedParameters settings = RDKit::DGeomHelpers::ETKDGv3;
  settings.randomSeed = static_cast<int>(1009 + seed);
  const std::vector<int> ids = RDKit::DGeomHelpers::EmbedMultipleConfs(graph, count, settings);
  std::vector<std::pair<int, double>> results;
  RDKit::MMFF::MMFFOptimizeMoleculeConfs(graph, results, 1, 2000, "MMFF94", 100);
  by_energy found;
  for (std::size_t i = 0; i < ids.size(); ++i)
    found.emplace(results[i].second, graph.getConformer(ids[i]).getPositions());
  return found;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::unique_ptr<RDKit::RWMol> graph(RDKit::SmilesToMol(argv[1]));
  RDKit::MolOps::addHs(*graph);
  const unsigned threads = std::min(std::thread::hardware_concurrency(), conformer_count);
  std::vector<std::future<by_energy>> shares(threads);
  for (unsigned each = 0; each < threads; ++each) {
    shares[each] = std::async(std::launch::async, find_some, *graph, (conformer_count + each) / threads, each);
  }
  by_energy all;
  for (std::future<by_energy>& share : shares) all.merge(share.get());

  RDKit::SDWriter output(argv[2]);
  for (const auto& [energy, positions] : all) {
    graph->setProp("energy", energy);
    auto* const copy = new RDKit::Conformer();
    copy->getPositions() = positions;
    output.write(*graph, static_cast<int>(graph->addConformer(copy, true)));
  }
}
