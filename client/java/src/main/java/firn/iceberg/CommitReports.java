package firn.iceberg;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.EnvironmentContext;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.events.CreateSnapshotEvent;
import org.apache.iceberg.events.Listeners;
import org.apache.iceberg.metrics.CommitMetrics;
import org.apache.iceberg.metrics.CommitMetricsResult;
import org.apache.iceberg.metrics.DefaultMetricsContext;
import org.apache.iceberg.metrics.ImmutableCommitReport;

/** Tells a table's metrics reporter and Iceberg's listeners of a commit, as its builders do. */
final class CommitReports {
  private CommitReports() {}

  static void send(BaseTable table, RecordedWrite write, CreateSnapshotEvent event, Duration took) {
    Listeners.notifyAll(event);
    CommitMetrics metrics = CommitMetrics.of(new DefaultMetricsContext());
    metrics.totalDuration().record(took.toNanos(), TimeUnit.NANOSECONDS);
    metrics.attempts().increment();
    // The snapshot may hold other commits too, so only its totals are of use.
    Map<String, String> summary = new HashMap<>(event.summary());
    summary.keySet().removeIf(key -> !key.startsWith("total-"));
    summary.putAll(count(write, table.specs()));
    table.reporter().report(ImmutableCommitReport.builder()
                                .tableName(event.tableName())
                                .snapshotId(event.snapshotId())
                                .sequenceNumber(event.sequenceNumber())
                                .operation(event.operation())
                                .metadata(EnvironmentContext.get())
                                .commitMetrics(CommitMetricsResult.from(metrics, summary))
                                .build());
  }

  private static Map<String, String> count(RecordedWrite write, Map<Integer, PartitionSpec> specs) {
    SnapshotSummary.Builder counts = SnapshotSummary.builder();
    write.addedData.forEach(file -> counts.addedFile(specs.get(file.specId()), file));
    write.addedDeletes.forEach(file -> counts.addedFile(specs.get(file.specId()), file));
    write.removedData.forEach(file -> counts.deletedFile(specs.get(file.specId()), file));
    write.removedDeletes.forEach(file -> counts.deletedFile(specs.get(file.specId()), file));
    return counts.build();
  }
}
