// One iteration of Jacobi-preconditioned conjugate gradients, replayed as a graph.
#include <cmath>
#include <kiln/kiln.hpp>
#include <memory>
#include <numeric>

#include "bench/matrices.hpp"
#include "harness/sparse_reference.hpp"

namespace kiln::bench {
namespace {

using Host = std::vector<double>;

/// Iterations that are compared with the reference, and then timed; from the start each time.
constexpr int iterations = 20;

Host inverse_diagonal(const CsrMatrix<double>& csr) {
  Host inverse(csr.rows);
  for (std::size_t r = 0; r < csr.rows; ++r) {
    for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
      inverse[r] += std::size_t(csr.columns[e]) == r ? csr.values[e] : 0;
    if (csr.rows != csr.cols || !(inverse[r] > 0))
      throw std::runtime_error("cg needs a symmetric positive definite matrix");
    inverse[r] = 1 / inverse[r];
  }
  return inverse;
}

double inner(const Host& a, const Host& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Host times(const Host& a, const Host& b) {
  Host product(a.size());
  std::transform(a.begin(), a.end(), b.begin(), product.begin(), std::multiplies<>());
  return product;
}

Host serial_solution(const CsrMatrix<double>& csr, const Host& inverse, Host r) {
  Host x(csr.rows);
  Host p = times(r, inverse);
  double rr = inner(r, p);
  for (int k = 0; k < iterations && rr > 0; ++k) {
    const Host q = harness::SparseReference<double>(csr, p).product;
    const double alpha = rr / inner(p, q);
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    }
    const Host z = times(r, inverse);
    const double beta = inner(r, z) / rr;
    rr *= beta;
    for (std::size_t i = 0; i < x.size(); ++i) p[i] = z[i] + beta * p[i];
  }
  return x;
}

void bench_matrix(Session& session, const Input& input) {
  Queue& queue = session.queue();
  const Device device = session.device();
  const CsrMatrix<double>& csr = input.csr;
  const Host inverse = inverse_diagonal(csr);
  const Host b = harness::ramp<double>(csr.rows);
  const Host expected = serial_solution(csr, inverse, b);
  const double first_rr = inner(b, times(b, inverse));
  const auto upload = [&](const Host& host) { return DeviceVec<double>::from_host(host, device); };
  const auto diagonal = upload(inverse);
  const auto first_r = upload(b);
  const auto first_p = upload(times(b, inverse));
  DeviceVec<double> x = first_r, r = first_r, p = first_r, q = first_r;
  DeviceScalar<double> rr(device), alpha(device), beta(device);
  const DeviceCsr<double> arrays(csr, device);
  const SparseMatrix<double> matrix(arrays.view, sparse_options(session.settings));

  const Check check{[&] {
                      x.fill(queue, 0);
                      r.copy_from(queue, first_r);
                      p.copy_from(queue, first_p);
                      rr.fill(queue, first_rr);
                    },
                    [&] {
                      Host off = x.to_host();
                      std::transform(off.begin(), off.end(), expected.begin(), off.begin(),
                                     std::minus<>());
                      const double error = std::sqrt(inner(off, off) / inner(expected, expected));
                      return error < 1e-6 ? "" : "x is off by " + std::to_string(error);
                    },
                    true};
  const auto replayed = [&](const std::string& name, const Work& step) {
    step();  // Libraries allocate on their first call, which a capture would not allow.
    const auto graph = std::make_shared<Graph>(queue.capture([&] {
      for (int k = 0; k < iterations; ++k) step();
    }));
    return peers::Peer{name, [graph, step] { graph->replay(); }};  // `step` owns a peer's memory.
  };
  session.each_thread_count([&] {
    Record record{.family = "cg",
                  .kernel = "cg_f64_" + matrix.layout().variant,
                  .type = "f64",
                  .input = input.name,
                  .n = csr.rows,
                  .nnz = csr.nnz(),
                  .flops = static_cast<double>(2 * csr.nnz() + 12 * csr.rows),
                  .read_us = input.read_us};
    peers::Peers others;
    if (session.settings.on_gpu()) {
      const peers::CgProblem problem{arrays.problem(csr, p.data(), q.data()),
                                     diagonal.data(),
                                     x.data(),
                                     r.data(),
                                     p.data(),
                                     rr.data()};
      for (const peers::Peer& peer :
           session.peers_from([&] { return peers::gpu_cg(queue, problem); })) {
        session.tolerate(peer.name + " is left out",
                         [&] { others.push_back(replayed(peer.name, peer.run)); });
      }
    }
    const peers::Peer own = replayed("", [&] {
      cg_direction(queue, matrix, p, rr, q, alpha);
      cg_residual(queue, q, diagonal, r, alpha, rr, rr, beta);
      cg_update(queue, r, diagonal, x, p, alpha, beta);
    });
    record = session.compare(record, check, own, others, iterations);
    record.mode = "graph";
    session.add(record);
  });
}

}  // namespace

void bench_cg(Session& session) {
  each_matrix(session, [&](const Input& input) { bench_matrix(session, input); });
}

}  // namespace kiln::bench
