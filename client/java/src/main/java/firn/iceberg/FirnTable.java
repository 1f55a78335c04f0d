package firn.iceberg;

import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.BatchScan;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SerializableTable;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.metrics.MetricsReporter;

/** A table of {@link FirnCatalog}. Engines need it to be a BaseTable. */
final class FirnTable extends BaseTable {
  private static final long serialVersionUID = 1L;

  private final transient BaseTable loaded;
  private final transient LazyOperations operations;
  private final transient Committer committer;

  /** `reportsCommits` says whether the job has a metrics reporter of its own. */
  FirnTable(TableIdentifier name, BaseTable loaded, GrpcPort port, boolean reportsCommits) {
    super(new LazyOperations(loaded.operations()), loaded.name(), loaded.reporter());
    this.loaded = loaded;
    this.operations = (LazyOperations) operations();
    this.committer = new Committer(name, this, operations, port);
    if (reportsCommits) {
      committer.reportCommits();
    }
  }

  @Override
  public AppendFiles newAppend() {
    return record(AppendFiles.class, super::newAppend);
  }

  @Override
  public AppendFiles newFastAppend() {
    return record(AppendFiles.class, super::newFastAppend);
  }

  @Override
  public RowDelta newRowDelta() {
    return record(RowDelta.class, super::newRowDelta);
  }

  @Override
  public OverwriteFiles newOverwrite() {
    return record(OverwriteFiles.class, super::newOverwrite);
  }

  @Override
  public RewriteFiles newRewrite() {
    return record(RewriteFiles.class, super::newRewrite);
  }

  @Override
  public Transaction newTransaction() {
    return TransactionOperations.begin(this);
  }

  @Override
  public void combineMetricsReporter(MetricsReporter reporter) {
    super.combineMetricsReporter(reporter);
    committer.reportCommits();
  }

  @Override
  public TableScan newScan() {
    return plansOnServer() ? upToDate().newScan() : super.newScan();
  }

  @Override
  public BatchScan newBatchScan() {
    return plansOnServer() ? upToDate().newBatchScan() : super.newBatchScan();
  }

  @Override
  public boolean allowDistributedPlanning() {
    return loaded.allowDistributedPlanning();
  }

  // A job calls the getters below to write each file, so they do not load the table every time.

  @Override
  public Schema schema() {
    return operations.definition().schema();
  }

  @Override
  public PartitionSpec spec() {
    return operations.definition().spec();
  }

  @Override
  public Map<Integer, PartitionSpec> specs() {
    return operations.definition().specsById();
  }

  @Override
  public SortOrder sortOrder() {
    return operations.definition().sortOrder();
  }

  @Override
  public Map<String, String> properties() {
    return operations.definition().properties();
  }

  @Override
  public String location() {
    return operations.definition().location();
  }

  @Override
  public UUID uuid() {
    return loaded.uuid();
  }

  private <T extends SnapshotUpdate<T>> T record(Class<T> type, Supplier<T> stock) {
    return RecordingBuilder.create(type, stock, committer);
  }

  private boolean plansOnServer() {
    return !loaded.allowDistributedPlanning();
  }

  private BaseTable upToDate() {
    operations.current(); // Both tables have the same metadata.
    return loaded;
  }

  // BaseTable's own is package-private, so serialization would not find it.
  private Object writeReplace() {
    return SerializableTable.copyOf(this);
  }
}
