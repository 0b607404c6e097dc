#include "worker/runner/runner.h"

int main(int argc, char** argv) {
  return temper::RunnerMain(argc, argv, temper::RegisteredTasks());
}
