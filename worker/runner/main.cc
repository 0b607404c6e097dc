#include <string_view>

#include "worker/runner/chat.h"
#include "worker/runner/registry.h"
#include "worker/runner/runner.h"
#include "worker/runner/selftest/selftest.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "selftest") {
    return temper::selftest::SelfTestMain(argc - 1, argv + 1);
  }
  if (argc == 3 && std::string_view(argv[1]) == "chat") {
    return temper::runner::ChatMain(argv[2]);
  }
  return temper::runner::RunnerMain(argc, argv,
                                    temper::runner::RegisteredTasks());
}
