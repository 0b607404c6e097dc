// The README.md of an export, as the Hugging Face hub shows it.
#pragma once

#include <string>

#include "temper/v1/client_service.pb.h"

namespace temper::client {

// `caveat`, if it is not empty, follows the scores.
std::string ModelCard(const v1::GetPrResponse& reply, const v1::Run& shipped,
                      bool adapter, const std::string& caveat);

}  // namespace temper::client
