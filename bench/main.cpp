// The command line of kiln-bench.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <kiln/kiln.hpp>
#include <set>

#include "bench/matrices.hpp"
#include "bench/solve.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"
#include "harness/case.hpp"
#include "runtime/family.hpp"

namespace kiln::bench {
namespace {

constexpr int bad_input = 1;
constexpr int wrong_usage = 2;

struct Arguments {
  Settings settings;
  std::string backend;
  std::string csv;
  std::string json;
  std::string vector_file;
  std::string target_file;
  std::vector<std::string> sizes;
  SolveRequest request;
  SweepRequest sweep;
};

void list_kernels() {
  for (const Registry* table : harness::users_tables()) {
    const std::string prefix = table == &registry() ? "" : std::string(table->name) + "::";
    for (const Kernel& kernel : table->kernels) {
      const char* backends = !kernel.runs_on_cuda() ? (kernel.runs_on_cpu() ? "cpu" : "none")
                             : kernel.runs_on_cpu() ? "cpu,cuda"
                                                    : "cuda";
      std::cout << formatted("{:<44} {:<11} {}\n", prefix + kernel.name, kernel.family, backends);
    }
  }
}

void multiply(const Arguments& arguments) {
  const Settings& settings = arguments.settings;
  const CsrMatrix<double> csr = load_matrix(settings.inputs[0]).csr;
  const auto x =
      arguments.vector_file.empty()
          ? DeviceVec<double>(csr.cols, 1.0, settings.device)
          : DeviceVec<double>::from_host(read_matrix_market_vector<double>(arguments.vector_file),
                                         settings.device);
  write_matrix_market(
      std::cout,
      spmv(SparseMatrix<double>(csr, sparse_options(settings), settings.device), x).to_host());
}

void bench_reading(Session& session) {
  session.each_thread_count([&] {
    each_matrix(session, [&](const Input& input) {
      if (input.read_us == 0)
        throw std::runtime_error(
            "`read` times files; write this matrix to one with `kiln-bench write`");
      session.add({.family = "read",
                   .kernel = "read_matrix_market",
                   .type = "f64",
                   .input = input.name,
                   .n = input.csr.rows,
                   .nnz = input.csr.nnz(),
                   .mode = "once",
                   .timing = {input.read_us, input.read_us}});
    });
  });
}

/// Standard output is kept for x.
int solve(Arguments& arguments) {
  arguments.settings.seconds = 0;
  const auto restore = [](std::streambuf* buffer) { std::cout.rdbuf(buffer); };
  std::unique_ptr<std::streambuf, decltype(restore)> output(std::cout.rdbuf(std::cerr.rdbuf()));
  Session session(arguments.settings);
  const std::vector<double> x = solve_system(session, arguments.request);
  const int status = session.finish(arguments.csv, arguments.json);
  output.reset();
  if (arguments.request.x_file.empty()) write_matrix_market(std::cout, x);
  else write_matrix_market(arguments.request.x_file, x);
  return status;
}

int run_timed(const std::string& command, Arguments& arguments) {
  name_results(command, arguments.csv, arguments.json);
  if (command == "solve") return solve(arguments);
  Session::stop_on_interrupt();
  Session session(arguments.settings);
  const std::map<std::string, void (*)(Session&)> special = {{"tour", tour},
                                                             {"grid", bench_grid},
                                                             {"sort", bench_sort},
                                                             {"hash", bench_hash},
                                                             {"spmv", bench_spmv},
                                                             {"spmm", bench_spmm},
                                                             {"chain", bench_chains},
                                                             {"read", bench_reading},
                                                             {"scatter", bench_scatter},
                                                             {"segments", bench_segments},
                                                             {"search", bench_search},
                                                             {"top_k", bench_top_k}};
  if (special.contains(command)) special.at(command)(session);
  else if (command == "sweep") sweep(session, arguments.sweep);
  else if (command == "cg" || command == "bicgstab" || command == "gmres")
    bench_solver(session, command);
  else bench_rows(session, command);
  return session.finish(arguments.csv, arguments.json);
}

void describe_solve(CLI::App& command, SolveRequest& request) {
  command.add_option("b", request.b_file, "Default: ones");
  command.add_option("--out", request.x_file, "Write x here, not to standard output");
  command.add_option("--method", request.method, "auto: chosen from the matrix")
      ->check(CLI::IsMember({"auto", "cg", "bicgstab", "gmres", "minres", "fgmres"}));
  command
      .add_option("--preconditioner", request.preconditioner,
                  "auto: one after another, as the matrix needs")
      ->check(CLI::IsMember(
          {"auto", "none", "jacobi", "chebyshev", "multigrid", "ilu", "block_jacobi", "lu"}));
  command.add_option("--rtol", request.options.rtol, "The relative residual to reach")
      ->capture_default_str();
  command.add_option("--max-iterations", request.options.max_iterations)->capture_default_str();
  command.add_option("--restart", request.options.restart, "Of gmres")->capture_default_str();
}

void describe_sweep(CLI::App& command, SweepRequest& request) {
  constexpr int most_cases = 1'000'000;
  command.add_option("families", request.families, "Default: all")
      ->check(CLI::IsMember(sweep_families()));
  command.add_option("--seed", request.seed, "Default: a fresh one");
  command.add_option("--cases", request.cases, "For each family")
      ->check(CLI::Range(1, most_cases))
      ->capture_default_str();
  command.add_option("--case", request.only_case, "Only the case of this number")
      ->check(CLI::Range(0, most_cases))
      ->needs("--seed");
  command.add_flag("--all-layouts", request.all_layouts,
                   "For spmv: time every layout, not only kiln's choice");
}

/// The families of rows that have no command yet. Each gets one that times its generated samples.
std::set<std::string> families_without_commands(const CLI::App& app) {
  std::set<std::string> names;
  for (const Registry* table : harness::users_tables()) {
    for (const Kernel& kernel : table->kernels) {
      if (harness::reference_of(kernel) != nullptr) names.insert(kernel.code.family->name);
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) names.erase(command->get_name());
  return names;
}

void describe_commands(CLI::App& app, Arguments& arguments) {
  Settings& settings = arguments.settings;
  const auto add = [&](const char* name, const char* text) {
    return app.add_subcommand(name, text)->fallthrough();
  };
  const CLI::Validator size(
      [](const std::string& text) -> std::string {
        try {
          parse_size(text);
          return "";
        } catch (const std::invalid_argument& error) {
          return error.what();
        }
      },
      "SIZE");
  const auto list = [](CLI::App* command, const char* name, auto& into, const char* text) {
    return command->add_option(name, into, text)->delimiter(',')->allow_extra_args(false);
  };
  const auto modes = [&](CLI::App* command, const char* text) {
    list(command, "--modes", settings.modes, text)
        ->check(CLI::IsMember({"launch", "graph", "cold"}));
  };
  app.add_option("--backend", arguments.backend, "Default: the GPU if there is one")
      ->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--csv", arguments.csv,
                 "Write the results here; by default both files go under results/");
  app.add_option("--json", arguments.json, "Likewise");
  app.add_option("--seconds", settings.seconds,
                 "Time spent on each case; default: 0.1, but 0.01 in a sweep; 0 for a quick check")
      ->check(CLI::Range(0.0, 3600.0));
  list(&app, "--threads", settings.threads, "CPU thread counts; default: 1, 2, 4 up to all")
      ->check(CLI::Range(1, 4096));
  list(&app, "--types", settings.types, "Default: all, but f64 for spmv and u32 for hash")
      ->check(CLI::IsMember({"f32", "f64", "i32", "u32", "i64", "u64"}));
  app.add_option("--filter", settings.filter, "Only kernels or rows whose name matches this glob");

  add("list", "Every kernel: name, family, back ends");
  add("mpi", "Under mpirun: time products and CG across ranks")->callback([] {
    throw CLI::ValidationError("mpi", "it must be the first argument, before any option");
  });
  CLI::App* hash = add("hash", "Time the hash table's variants");
  for (CLI::App* command :
       {add("map", "Time the maps"), add("reduce", "Time the reductions"),
        add("scan", "Time the scans"), add("select", "Time the selects"),
        add("scatter", "Time histograms, scatters and group-bys"),
        add("segments", "Time the rows with segments"), add("search", "Time the searches"),
        add("top_k", "Time the top-k"), add("sort", "Time the sorts"),
        add("chain", "Time chains that have no row"),
        add("grid", "Time sums, scans, selects and sorts over sizes and types"), hash}) {
    modes(command, "Default: launch, but graph for the grid on a GPU");
    list(command, "--sizes", arguments.sizes, "Such as 1k,16M (powers of 1024) or 1e8")
        ->check(size);
  }
  CLI::App* drawn = add("sweep", "Time cases that are drawn from a seed");
  describe_sweep(*drawn, arguments.sweep);
  modes(drawn, "Default: graph on a GPU, launch on the CPU");
  list(drawn, "--sizes", arguments.sizes, "The least and the most, such as 1k,16M")->check(size);
  list(hash, "--loads", settings.loads, "Default: 0.5,0.7,0.9")->check(CLI::Range(0.01, 0.95));
  list(hash, "--keys", settings.key_patterns, "Default: all")
      ->check(CLI::IsMember({"random", "sequential", "multiples"}));

  CLI::App* spmv = add("spmv", "Time sparse products");
  CLI::App* cg = add("cg", "Time an iteration of conjugate gradients");
  CLI::App* bicgstab = add("bicgstab", "Time an iteration of BiCGSTAB");
  CLI::App* gmres = add("gmres", "Time an iteration of GMRES(30)");
  CLI::App* spmm = add("spmm", "Time products with a block of vectors");
  CLI::App* solver = add("solve", "Solve A x = b, and print x as a Matrix Market array");
  CLI::App* product = add("multiply", "Print y = A x as a Matrix Market array");
  CLI::App* write =
      add("write", "Write a matrix, such as a synthetic one, as a Matrix Market file");
  for (CLI::App* command :
       {spmv, cg, bicgstab, gmres, spmm, add("read", "Time the Matrix Market reader")}) {
    command
        ->add_option("matrices", settings.inputs,
                     "Files, folders, or synthetic:KIND[:ENTRIES] (fem, stencil, road, powerlaw, "
                     "mesh, shuffled-mesh, block-mesh, rmat, wide, tall), "
                     "synthetic:NAME-like, synthetic:stand-ins")
        ->required();
  }
  for (CLI::App* command : {solver, product, write})
    command
        ->add_option_function<std::string>(
            "A", [&](const std::string& a) { settings.inputs = {a}; }, "The matrix")
        ->required();
  product->add_option("x", arguments.vector_file, "Default: ones");
  write->add_option("file", arguments.target_file)->required();
  for (CLI::App* command : {spmv, cg, bicgstab, gmres, spmm, solver, product}) {
    command
        ->add_option("--format", settings.format,
                     "auto: kiln's own choice alone; spmv times all by default")
        ->check(CLI::IsMember({"csr", "hll", "auto"}));
    command->add_option("--hack-size", settings.hack_size, "One of the build's -Dhack_sizes")
        ->check(CLI::Range(1, 256));
  }
  modes(spmv, "Default: all on a GPU, launch on the CPU");
  modes(spmm, "Default: graph on a GPU, launch on the CPU");
  list(spmm, "--columns", settings.columns, "Default: 4,16,64")->check(CLI::Range(1, 4096));
  describe_solve(*solver, arguments.request);

  for (const std::string& family : families_without_commands(app)) {
    CLI::App* command = add(family.c_str(), "Time the rows of this family");
    modes(command, "Default: launch");
    list(command, "--sizes", arguments.sizes, "Such as 1k,16M")->check(size);
  }
}

/// Passes on the arguments from `mpi` on.
[[noreturn]] void become_mpi_program(char** arguments) {
  const auto program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("kiln-bench-mpi");
  execv(program.c_str(), arguments);
  throw std::runtime_error(
      program.string() +
      " cannot be started; it is built where there is MPI, or with -Dmpi=enabled");
}

int run(int argc, char** argv) {
  if (argc > 1 && argv[1] == std::string_view("mpi")) become_mpi_program(argv + 1);
  Arguments arguments;
  CLI::App app(
      "Checks and times kiln's kernels beside their peers. Without a command: a short tour.",
      "kiln-bench");
  app.set_version_flag("--version", std::string("kiln-bench ") + version());
  app.require_subcommand(0, 1);
  app.footer(
      "The general options, such as --backend, --csv, --json, --threads and --filter, may follow a "
      "command.");
  describe_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  for (const std::string& size : arguments.sizes)
    arguments.settings.sizes.push_back(parse_size(size));
  const std::string command =
      app.get_subcommands().empty() ? "tour" : app.get_subcommands()[0]->get_name();
  if (command == "sweep" && app.count("--seconds") == 0) arguments.settings.seconds = 0.01;
  if (command == "list") {
    list_kernels();
  } else if (command == "write") {
    write_matrix_market(arguments.target_file, load_matrix(arguments.settings.inputs[0]).csr);
  } else {
    arguments.settings.device = arguments.backend.empty()    ? default_device()
                                : arguments.backend == "cpu" ? Device::cpu()
                                                             : Device::cuda();
    if (command != "multiply") return run_timed(command, arguments);
    multiply(arguments);
  }
  return 0;
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  using namespace kiln::bench;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails the write, like a full disk.
  try {
    const int status = run(argc, argv);
    if (!std::cout.flush())
      throw std::runtime_error("the output cannot be written; is the disk full?");
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "kiln-bench: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "kiln-bench: " << printable(error.what()) << "\n";
  }
  return bad_input;
}
