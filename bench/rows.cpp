// A case for every kernel of every table, on its generated samples.
#include <kiln/kiln.hpp>
#include <memory>

#include "bench/jobs.hpp"
#include "harness/trial.hpp"
#include "harness/typed.hpp"
#include "runtime/family.hpp"

namespace kiln::bench {
namespace {

using harness::Trial;

peers::DenseProblem problem_of(const Kernel& kernel, const Trial& trial, std::size_t n) {
  peers::DenseProblem problem{kernel.code.form, n};
  for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
    const Role role = kernel.parameters[k].role;
    if (role == Role::input) problem.inputs.push_back(trial.data(k));
    if (role == Role::scalar) problem.scalar = trial.scalar(k);
    if (role == Role::output) problem.output = trial.data(k);
    if (role == Role::result) problem.result = trial.data(k);
  }
  return problem;
}

/// The short form of a reduction of two vectors, which returns to the host.
template <class T>
void bench_to_host(Session& session, const Kernel& kernel, Record record,
                   const peers::DenseProblem& problem, const Check& check) {
  T answer{};
  const auto all =
      session.peers_from([&] { return peers::gpu_to_host(session.queue(), problem, &answer); });
  if (all.empty()) return;
  const Check on_host{[&] { answer = T{}; },
                      [&] {
                        View<T>(static_cast<T*>(problem.result), 1, session.device()).fill(answer);
                        return check.verify();
                      }};
  const View<const T> a(static_cast<const T*>(problem.inputs[0]), problem.n, session.device());
  const View<const T> b(static_cast<const T*>(problem.inputs[1]), problem.n, session.device());
  record.mode = "host";
  const Work call = [&] { answer = detail::call(kernel, {a, b}).template take<T>(0); };
  session.add(session.compare(record, on_host, {"", call}, all));
}

void bench_kernel(Session& session, const Kernel& kernel, const std::string& family,
                  std::size_t n) {
  Trial trial(kernel, n, session.device());
  const Check check{[&] { trial.reset(); }, [&] { return trial.verify().mistake; }};
  const double traffic = trial.traffic();
  const peers::DenseProblem problem = problem_of(kernel, trial, n);
  session.each_thread_count([&] {
    const Record blank{
        .family = family, .kernel = kernel.name, .type = kernel.type, .n = n, .bytes = traffic};
    peers::Peers others = session.dense_peers(problem);
    if (!session.settings.on_gpu() && others.empty()) others = {copy_of(session, traffic)};
    session.compare_modes(blank, check, {"", [&] { trial.run(session.queue()); }}, others);
    if (session.settings.on_gpu() && family == "reduce" && kernel.type == std::string_view("f32"))
      bench_to_host<float>(session, kernel, blank, problem, check);
  });
}

}  // namespace

void bench_rows(Session& session, const std::string& family, bool with_own) {
  const Settings& settings = session.settings;
  for (const Registry* table : harness::users_tables()) {
    if (table == &registry() && !with_own) continue;
    for (const Kernel& kernel : table->kernels) {
      if (kernel.code.family->name != family || !settings.selects(kernel.name, kernel.pattern) ||
          !settings.has_type(kernel.type))
        continue;
      if (harness::samples_of(kernel).strays || harness::samples_of(kernel).is_endless) continue;
      for (const std::size_t n :
           settings.sizes_or({1000, 100'000, 3'000'000, 1 << 26}, {1000, 1 << 24})) {
        session.attempt(kernel.name, [&] { bench_kernel(session, kernel, family, n); });
      }
    }
  }
}

}  // namespace kiln::bench
