// The energies of an electron on a ring of atoms, for many values of the magnetic flux through it.
#include <algorithm>
#include <complex>
#include <cstdio>
#include <shoal/shoal.hpp>
#include <vector>

int main() try {
  constexpr int kFluxes = 10'000, kSites = 12;
  const auto phase = [](int flux) { return std::acos(-1.0) * flux / kFluxes / kSites; };

  // Only the lower triangle is read.
  std::vector<std::complex<double>> h(kFluxes * kSites * kSites), states(h.size());
  for (int flux = 0; flux < kFluxes; ++flux) {
    const std::complex<double> hop = -std::polar(1.0, phase(flux));
    for (int site = 1; site < kSites; ++site) h[(flux * kSites + site) * kSites + site - 1] = hop;
    h[(flux * kSites + kSites - 1) * kSites] = std::conj(hop);
  }

  std::vector<double> energies(kFluxes * kSites);
  std::vector<std::int32_t> info(kFluxes);
  shoal::Context cpu = shoal::Context::cpu();
  shoal::eigh(cpu, shoal::matrices(h.data(), kFluxes, kSites, kSites), shoal::vectors(energies.data(), kFluxes, kSites),
              shoal::matrices(states.data(), kFluxes, kSites, kSites), info.data());

  double worst = 0;
  for (int flux = 0; flux < kFluxes; ++flux)
    worst = std::max(worst, std::abs(energies[flux * kSites] + 2 * std::cos(phase(flux))));
  std::printf("The ground states differ from -2 cos(phase) by at most %.1e\n", worst);
  return worst < 1e-13 && std::count(info.begin(), info.end(), 0) == kFluxes ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
