#include "probes/lineage.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace jitprobe {
namespace {

TEST(Lineage, FindsWhatAWalkUpTheParentsFinds) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Lineage lineage;
    std::vector<format::ProcessIdentity> all = {{}, {.process = 1}};
    lineage.add(all[1]);
    for (uint32_t number = 2; number < 500; ++number) {
      const format::ProcessIdentity parent =
          all[number - 1 - (random() % std::min(number - 1, 1 + seed))];
      all.push_back(
          {number, parent.process, static_cast<uint32_t>(parent.first_id + (random() % 3))});
      lineage.add(all.back());
    }
    for (int trial = 0; trial < 2000; ++trial) {
      const uint32_t asker = 1 + (random() % (all.size() - 1));
      const uint32_t id = random() % (all[asker].first_id + 2);
      uint32_t definer = asker;
      while (id < all[definer].first_id) definer = all[definer].parent;
      ASSERT_EQ(lineage.find(asker, id), key_of(definer, id)) << seed;
    }
  }
}

}  // namespace
}  // namespace jitprobe
