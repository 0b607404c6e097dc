// A runner whose every run sleeps for one second and scores 0.5.
#include <fcntl.h>
#include <unistd.h>

#include <string_view>

int main(int argc, char** argv) {
  if (argc < 3 || chdir(argv[2]) != 0) return 2;
  const bool probe = std::string_view(argv[1]) == "gpus";
  if (!probe) sleep(1);
  const std::string_view text =
      probe ? "{}" : R"({"outcome": {"score": 0.5, "scorer_version": 2}})";
  const int file =
      open(probe ? "answer.json" : "result.json", O_WRONLY | O_CREAT, 0600);
  return write(file, text.data(), text.size()) == std::ssize(text) ? 0 : 1;
}
