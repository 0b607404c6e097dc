// A campaign's settings, for a terminal.
#pragma once

#include <string>

#include "temper/v1/resources.pb.h"

namespace temper::client {

std::string CampaignText(const v1::Campaign& campaign);

}  // namespace temper::client
