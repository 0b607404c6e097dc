// `temper-runner selftest`: compares this machine's GPU, or its CPU, with the
// fp32 CPU reference. It needs no network, server or model.
#pragma once

namespace temper::selftest {

// `argv` starts at the word "selftest". Returns 0 if no check failed, 1 if one
// did, and 2 for bad flags.
int SelfTestMain(int argc, char** argv);

}  // namespace temper::selftest
