// The retention policy of Iceberg's spec, and Firn's cap. Snapshot n was made on day n.
#include "server/catalog/expiry/expiry_plan.h"

#include "tests/support/testing.h"

namespace firn::catalog {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t kDayMs = int64_t{24} * 3600 * 1000;

absl::Time Day(int64_t day) { return absl::FromUnixMillis(day * kDayMs); }

class ExpiryPlanTest : public testing::Test {
 protected:
  // `main` is 1, 2 and so on up to 10.
  ExpiryPlanTest() {
    Set("firn.expire.enabled", "true");
    for (int64_t id = 1; id <= 10; ++id) Add(id, id - 1);
    table_.refs["main"] = {10};
  }

  void Add(int64_t id, int64_t parent, iceberg::Properties summary = {}) {
    table_.snapshots.push_back(std::make_shared<const iceberg::Snapshot>(
        iceberg::Snapshot{.id = id,
                          .parent_id = parent,
                          .timestamp_ms = id * kDayMs,
                          .summary = std::move(summary)}));
  }

  void Set(const std::string& key, const std::string& value) {
    table_.definition.properties[key] = value;
  }

  std::vector<int64_t> ExpiredOn(int64_t day) { return PlanExpiry(table_, Day(day)).snapshots; }

  iceberg::TableMetadata table_;
};

TEST_F(ExpiryPlanTest, ASnapshotLastsFiveDaysFromItsChildAndTheNewestForEver) {
  EXPECT_THAT(ExpiredOn(7), IsEmpty());
  EXPECT_THAT(ExpiredOn(9), ElementsAre(1, 2));
  EXPECT_EQ(PlanExpiry(table_, Day(9)).next, Day(9));
  EXPECT_THAT(ExpiredOn(1000), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_EQ(PlanExpiry(table_, Day(1000)).next, absl::InfiniteFuture());
}

TEST_F(ExpiryPlanTest, ASnapshotThatWasRolledBackLastsFiveDaysFromThen) {
  table_.snapshot_log = {{10 * kDayMs, 10}, {100 * kDayMs, 9}};
  table_.refs["main"] = {9};
  EXPECT_THAT(ExpiredOn(104), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8));
  EXPECT_EQ(ExpiredOn(106).back(), 10);
}

TEST_F(ExpiryPlanTest, AnAgeThatIsSetBeatsOnlyTheDefaultCap) {
  for (int64_t id = 11; id <= 10'002; ++id) Add(id, id - 1);
  table_.refs["main"] = {10'002};
  EXPECT_THAT(ExpiredOn(1), ElementsAre(1, 2));
  table_.refs["main"].extras = R"({"max-snapshot-age-ms":1000})";
  EXPECT_THAT(ExpiredOn(1), IsEmpty());
  table_.refs["main"].extras = "";
  Set("history.expire.max-snapshot-age-ms", "1000");
  EXPECT_THAT(ExpiredOn(1), IsEmpty());
  Set("firn.expire.max-snapshots", "10001");
  EXPECT_THAT(ExpiredOn(1), ElementsAre(1));
}

TEST_F(ExpiryPlanTest, NothingExpiresUnlessItIsEnabledAndTheTableOwnsItsFiles) {
  Set("gc.enabled", "false");
  EXPECT_THAT(ExpiredOn(1000), IsEmpty());
  table_.definition.properties.clear();
  EXPECT_THAT(ExpiredOn(1000), IsEmpty());
  EXPECT_EQ(NextExpiry(table_, Day(1000)), absl::InfiniteFuture());
}

TEST_F(ExpiryPlanTest, TheMinimumOutranksBothAgeAndCap) {
  Set("history.expire.min-snapshots-to-keep", "7");
  Set("firn.expire.max-snapshots", "2");
  EXPECT_THAT(ExpiredOn(1), ElementsAre(1, 2, 3));
  EXPECT_THAT(ExpiredOn(1000), ElementsAre(1, 2, 3));
}

TEST_F(ExpiryPlanTest, ATagKeepsOneSnapshotAndABranchHasItsOwnSettings) {
  table_.refs["audit"] = {2, true};
  Add(11, 5);
  table_.refs["fix"] = {11, false, R"({"min-snapshots-to-keep":3})"};
  EXPECT_THAT(ExpiredOn(1000), ElementsAre(1, 3, 6, 7, 8, 9));
  table_.refs["main"].extras = absl::StrCat(R"({"max-snapshot-age-ms":)", 991 * kDayMs, "}");
  EXPECT_THAT(ExpiredOn(1000), ElementsAre(1, 3, 6, 7));
}

TEST_F(ExpiryPlanTest, ARefOtherThanMainGoesAtItsAge) {
  Set("history.expire.max-ref-age-ms", absl::StrCat(20 * kDayMs));
  table_.refs["old"] = {2, true};
  table_.refs["kept"] = {3, true, absl::StrCat(R"({"max-ref-age-ms":)", INT64_MAX, "}")};
  EXPECT_THAT(PlanExpiry(table_, Day(22)).refs, IsEmpty());
  EXPECT_THAT(PlanExpiry(table_, Day(1000)).refs, ElementsAre("old"));
  EXPECT_THAT(ExpiredOn(1000), ElementsAre(1, 2, 4, 5, 6, 7, 8, 9));
}

TEST_F(ExpiryPlanTest, AStagedSnapshotLastsItsAgeHoweverBusyMainIs) {
  Set("firn.expire.max-snapshots", "1");
  table_.snapshots.clear();
  Add(1, 0);
  Add(2, 1);  // Staged.
  Add(3, 1);
  Add(4, 3);
  table_.refs["main"] = {4};
  EXPECT_THAT(ExpiredOn(4), ElementsAre(1, 3));
  EXPECT_THAT(ExpiredOn(8), ElementsAre(1, 2, 3));
}

TEST_F(ExpiryPlanTest, TheCapSparesWhatWasJustPublished) {
  Set("firn.expire.max-snapshots", "2");
  EXPECT_THAT(PlanExpiry(table_, Day(1), /*spared=*/8).snapshots, ElementsAre(1, 2));
  EXPECT_EQ(NextExpiry(table_, Day(1)), Day(1) + absl::Minutes(1));
}

TEST_F(ExpiryPlanTest, TheCapDoesNotCutAStreamOffFromItsLastCheckpoint) {
  Set("firn.expire.max-snapshots", "1");
  Add(11, 10, {{"flink.job-id", "job"}});
  Add(12, 11, {{"flink.job-id", "job"}});
  Add(13, 12, {{"spark.sql.streaming.queryId", "query"}});
  Add(14, 13);
  table_.refs["main"] = {14};
  EXPECT_EQ(ExpiredOn(14).back(), 11);
  EXPECT_EQ(ExpiredOn(19).back(), 12);
  EXPECT_EQ(ExpiredOn(20).back(), 13);
}

TEST_F(ExpiryPlanTest, ACycleOfParentsEnds) {
  Add(0, 10);
  EXPECT_THAT(ExpiredOn(0), IsEmpty());
}

}  // namespace
}  // namespace firn::catalog
