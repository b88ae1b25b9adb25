// ferry-md's kernels and RDKit's, on one core. It takes a SMILES file; a request's size is the number of a molecule.
#include "chem/preparation.hpp"
#include "gradient_timing.hpp"
#include "input/molecule_file.hpp"

#include <ferry/runtime.hpp>

#include <ForceField/ForceField.h>
#include <GraphMol/DistGeomHelpers/Embedder.h>
#include <GraphMol/ForceFieldHelpers/MMFF/Builder.h>
#include <GraphMol/MolOps.h>
#include <GraphMol/SmilesParse/SmilesParse.h>
#include <unistd.h>

#include <map>
#include <numeric>

namespace {

constexpr unsigned conformer_count = 24;

class kernel_pair {
 public:
  explicit kernel_pair(const md::record& input)
      : field_(md::prepare(input, {}, md::purpose::energy, 1).field), graph_(RDKit::SmilesToMol(input.text)) {
    RDKit::MolOps::addHs(*graph_);
    RDKit::DGeomHelpers::EmbedParameters settings = RDKit::DGeomHelpers::ETKDGv3;
    settings.randomSeed = 1;
    for (const int id : RDKit::DGeomHelpers::EmbedMultipleConfs(*graph_, conformer_count, settings)) {
      md::structure& start = starts_.emplace_back();
      for (const RDGeom::Point3D& each : graph_->getConformer(id).getPositions())
        start.push_back({each.x, each.y, each.z});
    }
    theirs_.reset(RDKit::MMFF::constructForceField(*graph_));
    theirs_->initialize();
  }

  double take(const bench::request& asked) {
    const auto steps = static_cast<unsigned>(asked.count);
    if (asked.measure == "double") return bench::seconds_per_gradient<double>(field_, starts_[0], 16, steps);
    if (asked.measure == "single") return bench::seconds_per_gradient<float>(field_, starts_[0], 16, steps);
    if (asked.measure == "rdkit_gradient") return rdkit_gradient(asked.count);
    const auto start = std::chrono::steady_clock::now();
    asked.measure == "minimise" ? minimise() : rdkit_minimise();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  double rdkit_gradient(std::size_t count) {
    std::vector<double> positions = md::flattened<double>({starts_.data(), 1});
    std::vector<double> gradient(positions.size());
    return bench::seconds_each(count, [&] {
      theirs_->calcEnergy(positions.data());
      theirs_->calcGrad(positions.data(), gradient.data());
    });
  }

  /// With its default tolerances. The median of the gradients that it leaves is what ours must then reach for all.
  void rdkit_minimise() {
    std::vector<double> gradients;
    for (const md::structure& start : starts_) {
      for (std::size_t atom = 0; atom < start.size(); ++atom) {
        static_cast<RDGeom::Point3D&>(*theirs_->positions()[atom]) = {start[atom].x, start[atom].y, start[atom].z};
      }
      theirs_->minimize(10'000);
      std::vector<double> gradient(3 * start.size());
      theirs_->calcGrad(gradient.data());
      const double squares = std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0);
      gradients.push_back(std::sqrt(squares / static_cast<double>(gradient.size())));
    }
    std::ranges::sort(gradients);
    tolerance_ = gradients[gradients.size() / 2];
  }

  void minimise() const {
    for (const md::conformer& each : md::minimise_fully(field_, starts_, tolerance_.value())) {
      if (!std::isfinite(each.energy)) throw std::runtime_error("a conformer has not converged");
    }
  }

  md::force_field field_;
  std::unique_ptr<RDKit::RWMol> graph_;
  std::unique_ptr<ForceFields::ForceField> theirs_;
  std::vector<md::structure> starts_;
  std::optional<double> tolerance_;
};

}  // namespace

int main(int argc, char** argv) {
  const ferry::runtime runtime(argc, argv, {.targets = 0});
  md::molecule_file file(argv[1], [](const std::string&) {});
  std::vector<md::record> records;
  while (const std::optional<md::record> next = file.next()) records.push_back(*next);
  std::map<std::size_t, kernel_pair> pairs;
  bench::announce({getpid()});
  bench::serve([&](const bench::request& asked) {
    return pairs.try_emplace(asked.size, records.at(asked.size)).first->second.take(asked);
  });
}
