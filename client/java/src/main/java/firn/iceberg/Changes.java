package firn.iceberg;

import firn.proto.v1.Change;
import firn.proto.v1.Isolation;
import firn.proto.v1.Operation;
import firn.proto.v1.Predicate;
import firn.proto.v1.Waiver;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.ContentFileUtil;

/**
 * Turns a recorded write into the change for which the server makes the checks that the engine has
 * asked for. Does no I/O. Throws {@link UseStockPath} if no change says the same.
 */
final class Changes {
  private static final int MAX_FORMAT_VERSION = 3;

  private Changes() {}

  static Change toChange(RecordedWrite write, TableMetadata table) {
    UseStockPath.when(table.formatVersion() > MAX_FORMAT_VERSION, "of the table's format version");
    checkHasBase(write);
    Change.Builder change = Change.newBuilder().setOperation(operation(write)).setAllowEmpty(true);
    addFiles(write, table, change);
    if (write.builder == RewriteFiles.class) {
      checkRewrite(write, table);
      change.setDropUnusedDeletes(true); // As Iceberg's own compactions do.
    } else if (write.isValidated()) {
      addValidation(write, table, change);
    } else if (change.getOperation() != Operation.OPERATION_APPEND) {
      change.setReadPredicate(Predicate.newBuilder().setConstant(false));
    }
    // If the table has been loaded since the write read it, its schema may be newer than the
    // files'. With no schema id, the server assumes that of the base.
    Snapshot current = table.currentSnapshot();
    if (!write.isValidated()
        || Objects.equals(write.baseSnapshotId, current == null ? null : current.snapshotId())) {
      change.setSchemaId(table.currentSchemaId());
    }
    return change.build();
  }

  /** Iceberg's library labels a snapshot by its files too. */
  private static Operation operation(RecordedWrite write) {
    if (write.builder == RewriteFiles.class) {
      return Operation.OPERATION_REWRITE;
    }
    if (write.addedDeletes.isEmpty() && !removesFiles(write)) {
      return Operation.OPERATION_APPEND;
    }
    return write.addedData.isEmpty() ? Operation.OPERATION_DELETE : Operation.OPERATION_OVERWRITE;
  }

  private static boolean removesFiles(RecordedWrite write) {
    return !write.removedData.isEmpty() || !write.removedDeletes.isEmpty();
  }

  /** The server looks up the files that a write depends on in the snapshot that it read. */
  private static void checkHasBase(RecordedWrite write) {
    Set<String> targets = new HashSet<>();
    for (DeleteFile file : write.addedDeletes) {
      if (file.content() == FileContent.POSITION_DELETES) {
        String target = ContentFileUtil.referencedDataFileLocation(file);
        UseStockPath.when(target == null, "a position delete file names no single data file");
        targets.add(target);
      }
    }
    UseStockPath.when(!targets.containsAll(write.mustExist), "it validates files of its choice");
    write.addedData.forEach(file -> targets.remove(file.location()));
    UseStockPath.when(write.baseSnapshotId == null && (removesFiles(write) || !targets.isEmpty()),
                      "it does not say which snapshot it read");
    UseStockPath.when(write.builder == OverwriteFiles.class && removesFiles(write)
                          && !write.refusesDeletesFromRemovedFiles,
                      "it replaces files whatever has happened to them");
  }

  private static void checkRewrite(RecordedWrite write, TableMetadata table) {
    UseStockPath.when(write.removedData.isEmpty() || !write.addedDeletes.isEmpty(),
                      "it rewrites delete files");
    // The server gives the new files the base's sequence number.
    Snapshot base = table.snapshot(write.baseSnapshotId);
    UseStockPath.when(
        base == null || !Objects.equals(write.dataSequenceNumber, base.sequenceNumber()),
        "its files do not keep the sequence number of the snapshot that it read");
  }

  private static void addFiles(RecordedWrite write, TableMetadata table, Change.Builder change) {
    write.addedData.forEach(file -> change.addAddFiles(ContentFiles.toMessage(file, table)));
    write.addedDeletes.forEach(file -> change.addAddFiles(ContentFiles.toMessage(file, table)));
    Set<String> removedPaths = new HashSet<>();
    for (DataFile file : write.removedData) {
      removedPaths.add(file.location());
      change.addRemoveFiles(ContentFiles.toReference(file));
    }
    for (DeleteFile file : write.removedDeletes) {
      // With a data file, the server removes whichever deletion vector it has by then.
      if (!ContentFileUtil.isDV(file) || !removedPaths.contains(file.referencedDataFile())) {
        change.addRemoveFiles(ContentFiles.toReference(file));
      }
    }
  }

  /** The waivers leave only the checks that Iceberg would make, and those that rows depend on. */
  private static void addValidation(RecordedWrite write, TableMetadata table,
                                    Change.Builder change) {
    // WAIVER_REMOVED_FILES lets a write that only deletes pass a drop of its data files.
    UseStockPath.when(
        write.refusesDroppedTargets && write.addedData.isEmpty() && !write.refusesNewDeletes,
        "of its call to validateDeletedFiles");
    // No waiver lets an update by key pass other writers' deletes.
    boolean updatesByKey = !write.addedData.isEmpty()
        && write.addedDeletes.stream().anyMatch(
            file -> file.content() == FileContent.EQUALITY_DELETES);
    UseStockPath.when(updatesByKey, "it validates an update by equality deletes");
    change
        .setIsolation(write.refusesNewData ? Isolation.ISOLATION_SERIALIZABLE
                                           : Isolation.ISOLATION_SNAPSHOT)
        .setReadPredicate(Predicates.toMessage(write.filter, table.schema(), write.caseSensitive))
        .addWaivers(Waiver.WAIVER_SCHEMA_CHANGES)
        .addWaivers(Waiver.WAIVER_REMOVED_FILES)
        .addWaivers(Waiver.WAIVER_UNMATCHED_DELETES);
    if (!write.refusesNewDeletes) {
      change.addWaivers(Waiver.WAIVER_DELETED_ROWS);
    }
  }
}
