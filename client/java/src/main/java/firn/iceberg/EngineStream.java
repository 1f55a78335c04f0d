package firn.iceberg;

import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;

/**
 * One commit of a streaming job, as its summary names it. The server knows the same keys, and
 * refuses a commit if another instance of its stream has committed since the base.
 *
 * @param id the same for each commit of the job
 * @param batch Spark's epoch or Flink's checkpoint. Null for Kafka Connect, which has many offsets
 * @param sparkApp null unless the job is Spark's and names its application
 */
record EngineStream(boolean isSpark, String id, Long batch, String sparkApp) {
  private static final String SPARK_QUERY = "spark.sql.streaming.queryId";
  private static final String FLINK_JOB = "flink.job-id";
  private static final String CONNECT_OFFSETS = "kafka.connect.offsets.";

  /** Returns null if the summary names no stream. */
  static EngineStream of(Map<String, String> summary) {
    if (summary.containsKey(SPARK_QUERY)) {
      return new EngineStream(true, summary.get(SPARK_QUERY),
                              toNumber(summary.get("spark.sql.streaming.epochId")),
                              summary.get("spark.app.id"));
    }
    if (summary.containsKey(FLINK_JOB)) {
      return new EngineStream(false,
                              summary.get(FLINK_JOB) + "." + summary.get("flink.operator-id"),
                              toNumber(summary.get("flink.max-committed-checkpoint-id")), null);
    }
    String groups = summary.keySet()
                        .stream()
                        .filter(key -> key.startsWith(CONNECT_OFFSETS))
                        .sorted()
                        .collect(Collectors.joining(","));
    return groups.isEmpty() ? null : new EngineStream(false, groups, null, null);
  }

  /**
   * Whether another instance has committed this batch or a later one. `ancestors` start at the
   * newest. The stream has chosen to commit in spite of what is in `seen`, unless that is from
   * another Spark application: Spark's threads share a table, and any of them may have loaded it.
   */
  boolean isOvertaken(Iterable<Snapshot> ancestors, TableMetadata seen) {
    for (Snapshot snapshot : ancestors) {
      EngineStream last = snapshot.summary() == null ? null : of(snapshot.summary());
      if (last != null && last.id.equals(id)) {
        boolean isNews = seen.snapshot(snapshot.snapshotId()) == null
            || !Objects.equals(last.sparkApp, sparkApp);
        return isNews && batch != null && last.batch != null && last.batch >= batch;
      }
    }
    return false;
  }

  private static Long toNumber(String text) {
    try {
      return Long.valueOf(text);
    } catch (NumberFormatException notOne) {
      return null;
    }
  }
}
