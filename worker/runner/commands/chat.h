// `temper-runner chat ORDER`: a conversation on standard input and output.
#pragma once

#include "common/base/files.h"

namespace temper::commands {

// `order` is a file with a ChatOrder. Each line of input is a turn. Returns the
// exit code, which is 2 for bad input, and leaves any error's message in the
// answer file beside `order`.
int ChatMain(const Path& order);

}  // namespace temper::commands
