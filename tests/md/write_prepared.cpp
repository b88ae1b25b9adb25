// Writes a molecule for prepared.hpp to standard output. Its energy and gradient are RDKit's own, at a structure that
// is far from any minimum. Usage: md_write_prepared SMILES
#include "chem/preparation.hpp"
#include "prepared.hpp"

#include <ForceField/ForceField.h>
#include <GraphMol/ForceFieldHelpers/MMFF/Builder.h>
#include <GraphMol/MolOps.h>
#include <GraphMol/RWMol.h>
#include <GraphMol/SmilesParse/SmilesParse.h>
#include <fmt/core.h>

namespace {

struct text_writer {
  void number(auto value) const { fmt::print(" {:.12g}", static_cast<double>(value)); }
  void count(const auto& list) const { fmt::print("\n{}", list.size()); }
};

void add_reference(const std::string& smiles, prepared::molecule& made) {
  const std::unique_ptr<RDKit::RWMol> graph(RDKit::SmilesToMol(smiles));
  RDKit::MolOps::addHs(*graph);
  auto coordinates = std::make_unique<RDKit::Conformer>();
  for (const md::point& each : made.positions) coordinates->getPositions().emplace_back(each.x, each.y, each.z);
  graph->addConformer(coordinates.release());
  const std::unique_ptr<ForceFields::ForceField> field(RDKit::MMFF::constructForceField(*graph));
  field->initialize();
  std::vector<double> gradient(3 * made.positions.size());
  made.energy = field->calcEnergy();
  field->calcGrad(gradient.data());
  for (std::size_t i = 0; i < gradient.size(); i += 3)
    made.gradient.push_back({gradient[i], gradient[i + 1], gradient[i + 2]});
}

}  // namespace

int main(int /*argc*/, char** argv) {
  md::record input;
  input.text = argv[1];
  const md::molecule typed = md::prepare(input, {}, md::purpose::energy, 1);
  prepared::molecule made{typed.field, typed.positions, 0, {}};
  md::random_stream random{1};
  const auto shaken = [&random](double x) { return std::round(1e4 * (x + 0.05 * random.normals()[0])) / 1e4; };
  for (md::point& each : made.positions) each = {shaken(each.x), shaken(each.y), shaken(each.z)};
  add_reference(input.text, made);
  text_writer writer;
  prepared::visit(writer, made);
  fmt::print("\n");
}
