package firn.iceberg;

import firn.proto.v1.BaseSnapshot;
import firn.proto.v1.CommitRequest;
import firn.proto.v1.TableName;
import firn.proto.v1.TableVersion;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.IcebergBuild;
import org.apache.iceberg.TableMetadata;

/** Builds the request for a recorded write. Does no I/O. */
final class Requests {
  private static final String SPARK_APP_ID = "spark.app.id";
  // The keys in which engines name their job, in the order in which the REST port tries them.
  private static final List<String> WRITER_KEYS = List.of(
      "app-name", SPARK_APP_ID, "flink.job-id", "kafka.connect.task-id", "app-id", "engine-name");
  // No job looks for a snapshot by these keys, so they are no reason for a snapshot of its own.
  private static final Set<String> DESCRIPTIVE_KEYS = Set.of(
      SPARK_APP_ID, "app-id", "app-name", "engine-name", "engine-version", "iceberg-version");
  private static final int MAX_CHANGE_BYTES = 128 << 20; // Half of what the server takes.

  private Requests() {}

  /** The base is that of the write's validation, if it has any. `writer` may be null. */
  static CommitRequest.Builder toRequest(RecordedWrite write, TableName name, TableMetadata table,
                                         String writer) {
    UseStockPath.when(write.reasonForStockPath != null, write.reasonForStockPath);
    UseStockPath.when(table.uuid() == null, "the table has no UUID");
    Map<String, String> summary = write.summaryWithEnvironment();
    CommitRequest.Builder request =
        CommitRequest.newBuilder()
            .setTable(name)
            .setCommitId(write.commitId)
            .setWriter(writer != null ? writer : writerIn(summary))
            .setBase(TableVersion.newBuilder().setTableUuid(table.uuid()))
            .setChange(Changes.toChange(write, table))
            .putAllSnapshotProperties(summary)
            .setMayShareSnapshot(DESCRIPTIVE_KEYS.containsAll(summary.keySet()));
    UseStockPath.when(request.getChange().getSerializedSize() > MAX_CHANGE_BYTES, "of its size");
    if (summary.containsKey(SPARK_APP_ID)) { // History keeps it even if the snapshot does not.
      request.putLabels(SPARK_APP_ID, summary.get(SPARK_APP_ID));
    }
    // An engine that validates but names no snapshot has read an empty table.
    return write.isValidated() ? request.setBaseSnapshot(toBase(write.baseSnapshotId)) : request;
  }

  /** A null id stands for an empty table. */
  static BaseSnapshot toBase(Long snapshotId) {
    BaseSnapshot.Builder base = BaseSnapshot.newBuilder();
    return (snapshotId == null ? base : base.setSnapshotId(snapshotId)).build();
  }

  private static String writerIn(Map<String, String> summary) {
    return WRITER_KEYS.stream()
        .map(summary::get)
        .filter(Objects::nonNull)
        .findFirst()
        .orElseGet(() -> "Apache Iceberg " + IcebergBuild.version());
  }
}
