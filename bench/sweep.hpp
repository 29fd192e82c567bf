// Cases that are drawn from a seed.
#pragma once

#include <optional>

#include "bench/draw.hpp"
#include "bench/session.hpp"

namespace kiln::bench {

struct SweepRequest {
  std::vector<std::string> families;  ///< Empty for all.
  std::optional<std::uint32_t> seed;
  int cases = 100;
  std::optional<int> only_case;
  bool all_layouts = false;
};

std::vector<std::string> sweep_families();
void sweep(Session& session, const SweepRequest& request);

// Each draws one case of its family, and runs it.
void draw_dense(Session& session, Draw& draw);
void draw_sort(Session& session, Draw& draw);
void draw_spmv(Session& session, Draw& draw);
void draw_spmm(Session& session, Draw& draw);
void draw_scatter(Session& session, Draw& draw);
void draw_segments(Session& session, Draw& draw);
void draw_top_k(Session& session, Draw& draw);
void draw_search(Session& session, Draw& draw);
void draw_hash(Session& session, Draw& draw);
void draw_segmented_sort(Session& session, Draw& draw);
void draw_merge(Session& session, Draw& draw);
void draw_sets(Session& session, Draw& draw);
void draw_partition(Session& session, Draw& draw);
void draw_join(Session& session, Draw& draw);

}  // namespace kiln::bench
