// What `kiln-bench mpi` runs. It is a program of its own, so that kiln-bench itself needs no MPI.
#include <CLI/CLI.hpp>
#include <iostream>

#include "bench/mpi/case.hpp"
#include "bench/session.hpp"

namespace kiln::bench {
namespace {

int run(int argc, char** argv, bool speaks) {
  CLI::App app("Times the product and an iteration of CG across ranks. Start it with mpirun.",
               "kiln-bench mpi");
  RankSettings ranks;
  Settings settings;
  std::string backend;
  std::string csv;
  std::string json;
  app.add_option("matrices", settings.inputs,
                 "Files, synthetic:fem[:ENTRIES] or synthetic:stencil[:ENTRIES]")
      ->required();
  app.add_flag("--weak", ranks.is_weak, "ENTRIES are those of each rank");
  app.add_flag(
      "--beside-one-process", ranks.beside_one_process,
      "Also time kiln without MPI, on rank 0 with all its cores; use mpirun --bind-to none");
  app.add_option("--backend", backend, "Default: the GPU if there is one")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--seconds", ranks.seconds, "Time spent on each case")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  app.add_option("--csv", csv, "Write the results here; by default both files go under results/");
  app.add_option("--json", json, "Likewise");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return (speaks ? app.exit(error) : error.get_exit_code()) == 0 ? 0 : 2;
  }
  name_results("mpi", csv, json);
  if (!backend.empty()) setenv("KILN_BACKEND", backend.c_str(), 1);
  settings.device = ranks.device = mpi::device_of_rank(MPI_COMM_WORLD);
  settings.threads = {cpu_threads()};
  settings.seconds = 0;  // Rank 0's session only keeps the records.

  std::optional<Session> session;
  if (speaks) session.emplace(settings);
  for (const std::string& source : settings.inputs) {
    std::vector<Record> records;
    std::optional<Error> failure;
    try {
      records = time_on_ranks(source, ranks);
    } catch (const Error& error) {
      failure = error;
    }
    if (!session) continue;
    session->attempt(source, [&] {
      if (failure) throw Error(*failure);
      session->each_thread_count([&] {
        for (const Record& record : records) session->add(record);
      });
    });
  }
  return session ? session->finish(csv, json) : 0;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int status = 1;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    status = kiln::bench::run(argc, argv, rank == 0);
  } catch (const std::exception& error) {
    std::cerr << "kiln-bench: " << kiln::bench::printable(error.what()) << "\n";
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  MPI_Finalize();
  return status;
}
