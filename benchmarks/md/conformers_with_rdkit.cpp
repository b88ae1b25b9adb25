// The usual way to conformers: 100 from ETKDG, minimised with MMFF94 on all cores, and written by rising energy.
// Usage: conformers_with_rdkit SMILES OUT.sdf
#include <GraphMol/DistGeomHelpers/Embedder.h>
#include <GraphMol/FileParsers/MolWriters.h>
#include <GraphMol/ForceFieldHelpers/MMFF/MMFF.h>
#include <GraphMol/MolOps.h>
#include <GraphMol/SmilesParse/SmilesParse.h>

#include <map>
#include <memory>

int main(int /*argc*/, char** argv) {
  constexpr int all_cores = 0;
  const std::unique_ptr<RDKit::RWMol> graph(RDKit::SmilesToMol(argv[1]));
  RDKit::MolOps::addHs(*graph);
  RDKit::DGeomHelpers::EmbedParameters settings = RDKit::DGeomHelpers::ETKDGv3;
  settings.randomSeed = 1;
  settings.numThreads = all_cores;
  const std::vector<int> ids = RDKit::DGeomHelpers::EmbedMultipleConfs(*graph, 100, settings);
  std::vector<std::pair<int, double>> results;
  RDKit::MMFF::MMFFOptimizeMoleculeConfs(*graph, results, all_cores, 2000, "MMFF94", 100);

  std::multimap<double, int> by_energy;
  for (std::size_t i = 0; i < ids.size(); ++i) by_energy.emplace(results[i].second, ids[i]);
  RDKit::SDWriter output(argv[2]);
  for (const auto& [energy, id] : by_energy) {
    graph->setProp("energy", energy);
    output.write(*graph, id);
  }
}
