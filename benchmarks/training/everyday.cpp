// What surrounds training. everyday_peer.py has the peers for the same cases.

#include "benchmarks/training/models.hpp"
#include "benchmarks/training/program.hpp"
#include "benchmarks/training/tables.hpp"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  everyday::add_program();  // First, for a child's peak memory counts from that of its parent.
  everyday::add_tables();
  everyday::add_models();
  benchmark::RunSpecifiedBenchmarks();
}
