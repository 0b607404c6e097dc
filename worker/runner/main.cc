#include <string_view>

#include "worker/runner/commands/chat.h"
#include "worker/runner/commands/runner.h"
#include "worker/runner/selftest/selftest.h"
#include "worker/runner/task/task.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "selftest") {
    return temper::selftest::SelfTestMain(argc - 1, argv + 1);
  }
  if (argc == 3 && std::string_view(argv[1]) == "chat") {
    return temper::commands::ChatMain(argv[2]);
  }
  return temper::commands::RunnerMain(argc, argv,
                                      temper::task::RegisteredTasks());
}
