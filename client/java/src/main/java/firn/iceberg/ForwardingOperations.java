package firn.iceberg;

import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.encryption.EncryptionManager;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/** Passes every call to another table's operations. */
class ForwardingOperations implements TableOperations {
  private final TableOperations target;

  ForwardingOperations(TableOperations target) {
    this.target = target;
  }

  @Override
  public TableMetadata current() {
    return target.current();
  }

  @Override
  public TableMetadata refresh() {
    return target.refresh();
  }

  @Override
  public void commit(TableMetadata base, TableMetadata metadata) {
    target.commit(base, metadata);
  }

  @Override
  public FileIO io() {
    return target.io();
  }

  @Override
  public EncryptionManager encryption() {
    return target.encryption();
  }

  @Override
  public String metadataFileLocation(String fileName) {
    return target.metadataFileLocation(fileName);
  }

  @Override
  public LocationProvider locationProvider() {
    return target.locationProvider();
  }

  @Override
  public TableOperations temp(TableMetadata uncommitted) {
    return target.temp(uncommitted);
  }

  @Override
  public long newSnapshotId() {
    return target.newSnapshotId();
  }

  @Override
  public boolean requireStrictCleanup() {
    return target.requireStrictCleanup();
  }
}
