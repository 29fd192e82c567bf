// Every launch plan fits the shared memory of every supported GPU. The plans are made here for
// GPUs that are only described, so this needs none.
#include <cstdio>
#include <extra_patterns.hpp>
#include <map>
#include <regex>

#include "families/blocks/host/plan.hpp"
#include "runtime/operands.hpp"
#include "tests/unit/refined.hpp"

namespace kiln::test {
namespace {

using namespace detail;

const GpuProperties gpus[] = {{"T4", 40, 75, 4 << 20, 64 << 10},
                              {"A100", 108, 80, 40 << 20, 163 << 10},
                              {"RTX 4060", 24, 89, 24 << 20, 99 << 10},
                              {"H100", 132, 90, 50 << 20, 227 << 10}};

/// Each function's static shared memory: the most among the image's cubins, as cuobjdump lists it.
std::map<std::string, std::size_t> static_bytes_in(const unsigned char* fatbin) {
  struct {
    std::uint32_t magic;
    std::uint16_t version, header_bytes;
    std::uint64_t content_bytes;
  } header{};
  std::memcpy(&header, fatbin, sizeof header);
  const TemporaryFolder folder;
  const std::string path = folder.write(
      "image.fatbin",
      {reinterpret_cast<const char*>(fatbin), header.header_bytes + header.content_bytes});
  const std::string command = "cuobjdump -res-usage '" + path + "' >'" + path + ".txt' 2>&1";
  if (std::system(command.c_str()) != 0) return {};  // NOLINT(bugprone-command-processor)
  const std::string listing = read_file(path + ".txt");
  const std::regex entry(R"(arch = sm_(\d+)|Function (\w+):\s+REG:\d+ STACK:\d+ SHARED:(\d+))");
  std::map<std::string, std::size_t> bytes;
  // From sm_90 on, the listing counts 1 KB that the driver keeps beyond a block's limit.
  std::size_t reserved = 0;
  for (std::sregex_iterator at(listing.begin(), listing.end(), entry), end; at != end; ++at) {
    const std::smatch& found = *at;
    if (found[1].matched) reserved = std::stoi(found[1]) >= 90 ? 1024 : 0;
    else
      bytes[found[2]] =
          std::max(bytes[found[2]], std::max(std::stoul(found[3]), reserved) - reserved);
  }
  return bytes;
}

void check_pass(const Kernel& kernel, const Pass& pass, const GpuProperties& gpu) {
  static std::map<const unsigned char*, std::map<std::string, std::size_t>> images;
  const std::size_t dynamic = std::max(pass.geometry.shared_bytes, pass.geometry.most_shared_bytes);
  if (dynamic == 0) return;
  const unsigned char* image = kernel.code.image;
  if (!images.contains(image)) images[image] = static_bytes_in(image);
  const std::string function = std::string("kiln_") + kernel.name + pass.suffix;
  if (images[image].empty()) harness::skip("no cubins, or no cuobjdump, to give static sizes");
  const std::size_t fixed = images[image].empty() ? 0 : images[image].at(function);
  CHECK_MESSAGE(fixed + dynamic <= gpu.shared_bytes, function, " on ", gpu.name);
}

/// `other` is the width, and the length of each vector that is not read element by element.
void check_plan(const Kernel& kernel, const GpuProperties& gpu, std::size_t n, std::size_t other,
                const MatrixOperand* matrix = nullptr) {
  Arguments arguments;
  for (const Parameter& parameter : kernel.parameters)
    arguments.push_back({{}, {nullptr, parameter.elementwise ? n : other, parameter.type}, other});
  const Call call{.kernel = &kernel, .arguments = &arguments, .n = n, .matrix = matrix};
  for (const Pass& pass : kernel.code.family->gpu_plan(kernel.code, call, gpu).passes)
    check_pass(kernel, pass, gpu);
}

template <class Visit>
void each_kernel(bool with_matrix, Visit visit) {
  for (const Registry* table : {&registry(), &extra::registry()}) {
    for (const Kernel& kernel : table->kernels) {
      const bool has_matrix =
          !kernel.parameters.empty() && kernel.parameters[0].role == Role::matrix;
      if (kernel.code.family->gpu_plan != nullptr && has_matrix == with_matrix) visit(kernel);
    }
  }
}

template <class T>
void check_products(const SparseMatrix<T>& matrix, const GpuProperties& gpu) {
  const Argument argument = matrix;
  const MatrixOperand& operand = operand_of(argument);
  each_kernel(true, [&](const Kernel& kernel) {
    const Code& code = kernel.code;
    const bool suits = code.family->variant == nullptr ||
                       (code.family == operand.family && code.size == operand.size);
    if (suits && kernel.parameters[0].type == type_of<T>)
      check_plan(kernel, gpu, matrix.rows(), matrix.cols(), &operand);
  });
  for (const int columns : {1, 2, 4, 8, 16, 33, 128}) {
    skeleton::SpmmJob job{};
    job.columns = columns;
    check_pass(own_kernel(std::string("spmm_") + name_of(type_of<T>)), plan_spmm(job, operand, gpu),
               gpu);
  }
}

template <class T>
void check_layouts(const GpuProperties& gpu) {
  for (const CsrMatrix<T>& csr : {mesh<T>(1), mesh<T>(2), bands<T>(), skewed<T>()}) {
    for (const SparseOptions& options : {as_csr, as_hll})
      check_products(refined(csr, options, Device::cpu(), gpu.shared_bytes), gpu);
  }
}

}  // namespace

TEST_CASE("every plan fits the shared memory of every supported GPU") {
  for (const GpuProperties& gpu : gpus) {
    each_kernel(false, [&](const Kernel& kernel) {
      for (const std::size_t n : {1UL << 10, 1UL << 20, 1UL << 33}) {
        for (std::size_t other = 1; other <= n; other *= 2) check_plan(kernel, gpu, n, other);
      }
    });
    check_layouts<float>(gpu);
    check_layouts<double>(gpu);
  }
}

}  // namespace kiln::test
