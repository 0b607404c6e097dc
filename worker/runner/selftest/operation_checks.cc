// Single operations, against plain arithmetic on the CPU.
#include <cmath>
#include <numeric>

#include "ATen/CPUGeneratorImpl.h"
#include "ATen/ops/arange.h"
#include "ATen/ops/randn.h"
#include "ATen/ops/zeros.h"
#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "worker/runner/ops/device/gpu.h"
#include "worker/runner/ops/dropout.h"
#include "worker/runner/ops/ops.h"
#include "worker/runner/ops/trials.h"
#include "worker/runner/selftest/check.h"
#include "worker/runner/selftest/synthetic.h"

namespace temper::selftest {
namespace {

using at::Tensor;

// The parents of a tree with a shared prefix, followed by rows of these
// lengths.
std::vector<int64_t> TreeOfRows(int shared, const std::vector<int>& lengths) {
  std::vector<int64_t> parents(shared);
  std::iota(parents.begin(), parents.end(), -1);
  for (const int length : lengths) {
    for (int i = 0; i < length; ++i) {
      parents.push_back(i == 0 ? shared - 1 : std::ssize(parents) - 1);
    }
  }
  return parents;
}

ops::TreeAttention TextbookAttention(const std::vector<int64_t>& parents) {
  const int64_t count = parents.size();
  const Tensor mask = at::zeros({count, count}, at::kDouble).fill_(-INFINITY);
  auto cell = mask.accessor<double, 2>();
  for (int64_t row = 0; row < count; ++row) {
    for (int64_t node = row; node >= 0; node = parents[node]) {
      cell[row][node] = 0;
    }
  }
  return [mask](const Tensor& query, const Tensor& key, const Tensor& value) {
    const auto by_head = [&](const Tensor& x) {
      return x.repeat_interleave(query.size(1) / x.size(1), 1).transpose(0, 1);
    };
    const Tensor scores =
        by_head(query).bmm(by_head(key).mT()).div(std::sqrt(query.size(2)));
    return scores.add(mask)
        .softmax(2)
        .bmm(by_head(value))
        .transpose(0, 1)
        .flatten(1);
  };
}

// The output, and the gradients of the query, key and value. `inputs` are those
// three and the output's gradient.
ops::Tensors AttendAndDifferentiate(const ops::TreeAttention& attention,
                                    ops::Tensors inputs,
                                    at::TensorOptions like) {
  for (Tensor& input : inputs) {
    input = input.to(like, false, /*copy=*/true).requires_grad_();
  }
  const Tensor output = attention(inputs[0], inputs[1], inputs[2]);
  output.backward(inputs[3].detach().flatten(1));
  return {output, inputs[0].grad(), inputs[1].grad(), inputs[2].grad()};
}

// Every logit is near -128, and the trees' sizes are 64 modulo 128. Together
// those make cuDNN 9.20's query gradients NaN.
Findings CheckAttention(const CheckContext& context,
                        const std::vector<int64_t>& parents) {
  const int64_t count = parents.size();
  const at::Generator generator = at::detail::createCPUGenerator(1);
  ops::Tensors inputs;
  for (const int heads : {4, 2, 2, 4}) {
    inputs.push_back(
        at::randn({count, heads, 64}, generator).to(at::kBFloat16));
  }
  inputs[0].select(2, 0).fill_(32);
  inputs[1].select(2, 0).fill_(-32);
  const ops::Tensors expected =
      AttendAndDifferentiate(TextbookAttention(parents), inputs, at::kDouble);
  std::vector<int64_t> broken = parents;
  broken[count / 2] = -1;
  const double control = RelativeError(
      AttendAndDifferentiate(TextbookAttention(broken), inputs, at::kDouble),
      expected);

  std::vector<int64_t> queries(count);
  std::iota(queries.begin(), queries.end(), 0);
  std::vector<Finding> findings;
  for (const auto& [type, tolerance] :
       {std::pair(at::kFloat, 5e-4), std::pair(at::kBFloat16, 3e-2)}) {
    const auto like = at::dtype(type).device(context.device);
    const ops::Tensors found = AttendAndDifferentiate(
        context.Tested(type).ops().PlanAttention({parents, queries}, like),
        inputs, like);
    findings.push_back(
        {TypeName(type), Measurement{RelativeError(found, expected), tolerance,
                                     control, "one link of the tree is cut"}});
  }
  return findings;
}

Findings CheckDropout(const CheckContext& context) {
  constexpr int64_t kRows = 2048;
  constexpr int64_t kColumns = 640;
  constexpr double kShare = 0.1;
  const auto expected = [](const std::array<uint32_t, 3>& keys) {
    Tensor kept = at::zeros({kRows, kColumns}, at::kBool);
    for (uint32_t cell = 0; cell < kRows * kColumns; ++cell) {
      uint32_t x = cell;
      for (size_t round = 0; round < keys.size(); ++round) {
        x = (x + keys[round]) * ops::kHashMultipliers[round];
        x ^= x >> 16;
      }
      kept.mutable_data_ptr<bool>()[cell] =
          x >= static_cast<uint32_t>(kShare * 0x1p32);
    }
    return kept;
  };
  const std::array<uint32_t, 3> keys = {1'000'000'007, 12'345, 987'654'321};
  const Tensor right = expected(keys);
  const ops::Dropout dropout{
      kShare, {{keys[0], keys[1], keys[2]}}, at::arange(kRows, context.device)};
  return std::vector<Finding>{
      {.measured = Measurement{
           RelativeError({ops::DropoutMask(dropout, kColumns)}, {right}), 0,
           RelativeError({expected({1, 2, 3})}, {right}), "other keys"}}};
}

Finding CheckTrial(const ops::OperationTrial& trial,
                   const CheckContext& context) {
  const ops::Tensors expected = trial.run({ops::PortableOps(), at::kFloat});
  const ops::Tensors found =
      trial.run({context.Tested(at::kBFloat16).ops(),
                 at::dtype(at::kBFloat16).device(context.device)});
  const ops::Tensors control =
      trial.run({ops::PortableOps(), at::kFloat, /*wrong=*/true});
  return {trial.name,
          Measurement{ops::WorstError(found, expected), trial.tolerance,
                      ops::WorstError(control, expected), trial.control}};
}

Findings CheckFastOperations(const CheckContext& context) {
  std::vector<Finding> findings;
  for (const ops::OperationTrial& trial : ops::OperationTrials()) {
    findings.push_back(CheckTrial(trial, context));
  }
  return findings;
}

// It needs no card, so a CUDA build is checked wherever it is built.
Findings CheckCompiling(const CheckContext& /*context*/) {
  std::vector<Finding> findings;
  for (const int capability : {80, 90}) {
    const absl::StatusOr<int64_t> bytes = ops::CompiledKernelBytes(capability);
    if (absl::IsUnimplemented(bytes.status())) {
      return std::vector<Finding>{
          {.note = std::string(bytes.status().message()), .skipped = true}};
    }
    RETURN_IF_ERROR(bytes.status());
    findings.push_back({absl::StrCat("sm_", capability),
                        {},
                        absl::StrCat(*bytes, " bytes of machine code")});
  }
  return findings;
}

}  // namespace

std::vector<Check> OperationChecks() {
  const auto attention = [](const char* name, std::vector<int64_t> parents) {
    return Check{name,
                 [parents = std::move(parents)](const CheckContext& context) {
                   return CheckAttention(context, parents);
                 }};
  };
  return {attention("attention/masked", TreeOfRows(48, {48, 48, 48})),
          attention("attention/one-row", TreeOfRows(320, {})),
          attention("attention/several-rows", TreeOfRows(8, {184, 170, 86})),
          {"dropout-mask", CheckDropout},
          {"kernels", CheckCompiling},
          {"fast", CheckFastOperations}};
}

}  // namespace temper::selftest
