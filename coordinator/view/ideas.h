// A campaign's ideas and its family tree, from what the held-out board shows.
#pragma once

#include "coordinator/view/view.h"
#include "temper/v1/research.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// An idea ranks as its best PR does. A PR is a setback if it failed by its own
// fault, is clearly worse than its parent, or is no better than a base model
// that it is meant to beat.
v1::ListIdeasResponse RankIdeas(const View& view, const v1::Campaign& campaign);

v1::GetLineageResponse TraceLineage(const View& view,
                                    const v1::Campaign& campaign, int offset);

}  // namespace temper::coordinator
