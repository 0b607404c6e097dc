#include <string_view>

#include "worker/runner/runner.h"
#include "worker/selftest/selftest.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "selftest") {
    return temper::SelfTestMain(argc - 1, argv + 1);
  }
  return temper::RunnerMain(argc, argv, temper::RegisteredTasks());
}
