package firn.iceberg;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table's operations, which load the metadata after a gRPC commit only once it is asked for.
 * Callers expect a table to show their commit, but a load makes the server publish, so a job that
 * only writes should not load for each commit. Thread-safe.
 */
final class LazyOperations extends ForwardingOperations {
  private static final Logger LOG = LoggerFactory.getLogger(LazyOperations.class);
  // How late a job that only writes may learn of a new schema, spec or property.
  private static final Duration MAX_DEFINITION_AGE = Duration.ofSeconds(10);

  private final AtomicLong commits = new AtomicLong();
  private volatile long commitsLoaded;
  private volatile long lastLoadNanos = System.nanoTime();

  LazyOperations(TableOperations rest) {
    super(rest);
  }

  /** Call after a gRPC commit, whatever its outcome. A conflict too means that the table moved. */
  void noteCommit() {
    commits.incrementAndGet();
  }

  /** The metadata as last loaded. Does no I/O. */
  TableMetadata lastLoaded() {
    return super.current();
  }

  /** Metadata of which to read only the schemas, specs, sort orders, location and properties. */
  TableMetadata definition() {
    if (isBehind() && System.nanoTime() - lastLoadNanos > MAX_DEFINITION_AGE.toNanos()) {
      try {
        return current();
      } catch (RuntimeException failure) {
        LOG.warn("Cannot load the table; going on with its last known definition", failure);
      }
    }
    return lastLoaded();
  }

  /** Metadata with every commit that has been made through this object. */
  @Override
  public TableMetadata current() {
    return isBehind() ? refresh() : lastLoaded();
  }

  // Synchronized, so that a slow answer cannot replace a newer one.
  @Override
  public synchronized TableMetadata refresh() {
    long covered = commits.get();
    try {
      TableMetadata loaded = super.refresh();
      commitsLoaded = covered;
      return loaded;
    } finally {
      lastLoadNanos = System.nanoTime();
    }
  }

  @Override
  public void commit(TableMetadata base, TableMetadata metadata) {
    long before = commits.get();
    try {
      super.commit(base, metadata);
    } finally {
      // The answer has replaced the metadata, and may lack a gRPC commit that was made meanwhile.
      if (commits.get() != before) {
        noteCommit();
      }
    }
  }

  private boolean isBehind() {
    return commitsLoaded != commits.get();
  }
}
