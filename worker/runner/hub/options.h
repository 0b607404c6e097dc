// Where the Hugging Face hub and its cache are.
#pragma once

#include <string>

#include "common/base/files.h"
#include "common/net/http_client.h"

namespace temper::hub {

struct HubOptions {
  // From the variables that huggingface_hub reads, in its order of precedence.
  static HubOptions FromEnvironment();

  std::string endpoint;
  std::string token;
  Path cache;
  bool offline = false;
  net::RetryPolicy retries;
};

}  // namespace temper::hub
