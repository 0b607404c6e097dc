// What two submitters and an admin ask for. They ask in every phase, whether or
// not it makes sense.
#pragma once

#include <string>

#include "tests/simulator/world.h"

namespace temper::coordinator {

class Clients {
 public:
  explicit Clients(World& world) : world_(world) {}

  // By one of the submitters.
  Message Submit(const std::string& campaign, const std::string& recipe);
  // Cancels, retries or replicates some PR, or registers a hypothesis on it.
  Message Meddle();
  Message RetryAsAdmin(int pr);
  Message Pause(bool paused);
  Message Close(const std::string& campaign = kContested);
  Message Edit();
  Message Clone();
  Message Delete();

  // Names, which no campaign may have at the time.
  std::string SomeCampaign();
  std::string SomeClone();

 private:
  Caller Submitter();
  Message Hypothesis(const v1::Pr& pr);
  // `revives` are the PRs whose ended runs it may queue again.
  template <typename Response, typename Request>
  Message Order(const char* what, const Caller& caller, Request request,
                const std::vector<int>& revives = {});

  World& world_;
  int requests_ = 0;
};

}  // namespace temper::coordinator
