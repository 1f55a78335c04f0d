package firn.iceberg;

import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.Snapshot;

/**
 * A streaming job, as its commits' summaries name it. The server knows the same keys, and refuses a
 * commit if another instance of its stream has committed since the base.
 *
 * @param id the same for each commit of the job
 * @param sparkEpoch the epoch that this commit is for, or null if the job is not Spark's
 */
record EngineStream(String id, Long sparkEpoch) {
  private static final String SPARK_QUERY = "spark.sql.streaming.queryId";
  private static final String SPARK_EPOCH = "spark.sql.streaming.epochId";
  private static final String FLINK_JOB = "flink.job-id";
  private static final String FLINK_OPERATOR = "flink.operator-id";
  private static final String CONNECT_OFFSETS = "kafka.connect.offsets.";

  /** Returns null if the summary names no stream. */
  static EngineStream of(Map<String, String> summary) {
    if (summary.containsKey(SPARK_QUERY)) {
      return new EngineStream(summary.get(SPARK_QUERY), epochOf(summary));
    }
    if (summary.containsKey(FLINK_JOB)) {
      return new EngineStream(summary.get(FLINK_JOB) + "." + summary.get(FLINK_OPERATOR), null);
    }
    String groups = summary.keySet()
                        .stream()
                        .filter(key -> key.startsWith(CONNECT_OFFSETS))
                        .sorted()
                        .collect(Collectors.joining(","));
    return groups.isEmpty() ? null : new EngineStream(groups, null);
  }

  /** Spark's own test of whether to skip an epoch. `ancestors` start at the newest. */
  boolean isEpochIn(Iterable<Snapshot> ancestors) {
    for (Snapshot snapshot : ancestors) {
      if (snapshot.summary() != null && id.equals(snapshot.summary().get(SPARK_QUERY))) {
        Long committed = epochOf(snapshot.summary());
        return committed != null && sparkEpoch <= committed;
      }
    }
    return false;
  }

  private static Long epochOf(Map<String, String> summary) {
    String epoch = summary.getOrDefault(SPARK_EPOCH, "");
    return epoch.matches("\\d{1,18}") ? Long.valueOf(epoch) : null;
  }
}
