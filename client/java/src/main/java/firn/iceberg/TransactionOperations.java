package firn.iceberg;

import java.util.Set;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.BaseTransaction;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.Transactions;

/**
 * The operations of one transaction, which let ALTER TABLE succeed on a busy table.
 *
 * <p>Iceberg loads the table again before it commits a transaction, and gives up on a change of
 * columns if the metadata differs at all, as it does after any write. So a transaction that only
 * changes the definition skips that load at its first attempt. The server checks all the same that
 * what it replaces has not changed.
 */
final class TransactionOperations extends ForwardingOperations {
  private static final Set<Class<?>> DEFINITION_CHANGES =
      Set.of(MetadataUpdate.AddSchema.class, MetadataUpdate.SetCurrentSchema.class,
             MetadataUpdate.AddPartitionSpec.class, MetadataUpdate.SetDefaultPartitionSpec.class,
             MetadataUpdate.AddSortOrder.class, MetadataUpdate.SetDefaultSortOrder.class,
             MetadataUpdate.SetProperties.class, MetadataUpdate.RemoveProperties.class,
             MetadataUpdate.SetLocation.class);

  private BaseTransaction transaction; // Null while it begins.
  private boolean hasAttempted;

  private TransactionOperations(TableOperations table) {
    super(table);
  }

  static Transaction begin(BaseTable table) {
    TransactionOperations operations = new TransactionOperations(table.operations());
    operations.transaction =
        (BaseTransaction) Transactions.newTransaction(table.name(), operations, table.reporter());
    return operations.transaction;
  }

  @Override
  public TableMetadata refresh() {
    boolean skipsLoad = transaction != null && !hasAttempted
        && transaction.currentMetadata().changes().stream().allMatch(
            change -> DEFINITION_CHANGES.contains(change.getClass()));
    return skipsLoad ? transaction.startMetadata() : super.refresh();
  }

  @Override
  public void commit(TableMetadata base, TableMetadata metadata) {
    hasAttempted = true;
    super.commit(base, metadata);
  }
}
