// Records as `--json` prints them. Programs depend on these field names.
#pragma once

#include "common/json_file.h"
#include "temper/v1/resources.pb.h"

namespace temper {

// score (null without one), metrics, notes, failure, reason and the versions.
Json ToJson(const v1::Outcome& outcome);
Json ToJson(const v1::Detail& detail);
Json ToJson(const v1::Run& run);
Json ToJson(const v1::Pr& pr);
Json ToJson(const v1::Campaign& campaign);
Json ToJson(const v1::Board& board);
Json ToJson(const v1::Worker& worker);
Json ToJson(const v1::Event& event);

template <typename Records>
Json ToJsonList(const Records& records) {
  Json list = Json::array();
  for (const auto& record : records) list.push_back(ToJson(record));
  return list;
}

}  // namespace temper
