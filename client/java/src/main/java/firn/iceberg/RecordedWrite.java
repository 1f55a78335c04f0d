package firn.iceberg;

import firn.client.FirnClient;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.EnvironmentContext;
import org.apache.iceberg.SnapshotAncestryValidator;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.util.DataFileSet;
import org.apache.iceberg.util.DeleteFileSet;

/** What an engine has asked of one builder. */
final class RecordedWrite {
  final Class<?> builder; // AppendFiles, RowDelta, OverwriteFiles or RewriteFiles.
  final TableMetadata seen; // As last loaded when the write began.
  final String commitId = FirnClient.newCommitId();
  final Map<String, String> summary = new HashMap<>();

  final DataFileSet addedData = DataFileSet.create();
  final DeleteFileSet addedDeletes = DeleteFileSet.create();
  final DataFileSet removedData = DataFileSet.create();
  final DeleteFileSet removedDeletes = DeleteFileSet.create();
  Long dataSequenceNumber;

  Long baseSnapshotId;
  Expression filter = Expressions.alwaysTrue();
  boolean caseSensitive = true;
  final Set<String> mustExist = new HashSet<>();
  boolean refusesNewData; // In rows that match the filter.
  boolean refusesNewDeletes; // In rows that match the filter.
  boolean refusesDeletesFromRemovedFiles;
  boolean refusesDroppedTargets; // Data files that it deletes rows from.
  SnapshotAncestryValidator validator;

  String reasonForStockPath; // Null while there is none.

  RecordedWrite(Class<?> builder, TableMetadata seen) {
    this.builder = builder;
    this.seen = seen;
  }

  /** Notes a call of the builder. Returns false if the write must now take the stock path. */
  boolean record(String method, Object... arguments) {
    // Iceberg's builder has the right exception for a null.
    if (Arrays.asList(arguments).contains(null)
        || !(recordFiles(method, arguments) || recordValidation(method, arguments)
             || recordSetting(method, arguments))) {
      keepOnStockPath("of its call to " + method);
    }
    return reasonForStockPath == null;
  }

  void keepOnStockPath(String reason) {
    if (reasonForStockPath == null) {
      reasonForStockPath = reason;
    }
  }

  /** Whether the engine has asked for any check against the commits since it read the table. */
  boolean isValidated() {
    return baseSnapshotId != null || refusesNewData || refusesNewDeletes
        || refusesDeletesFromRemovedFiles || !mustExist.isEmpty();
  }

  /** The summary that Iceberg would write, less its counts. */
  Map<String, String> summaryWithEnvironment() {
    Map<String, String> all = new HashMap<>(summary);
    all.putAll(EnvironmentContext.get());
    return all;
  }

  private boolean recordFiles(String method, Object... arguments) {
    switch (method + "/" + arguments.length) {
      case "appendFile/1", "addRows/1", "addDeletes/1", "addFile/1" ->
        addByKind(arguments[0], addedData, addedDeletes);
      case "deleteFile/1", "removeDeletes/1" ->
        addByKind(arguments[0], removedData, removedDeletes);
      case "deleteFiles/2" -> {
        removedData.addAll((DataFileSet) arguments[0]);
        removedDeletes.addAll((DeleteFileSet) arguments[1]);
      }
      case "dataSequenceNumber/1" -> dataSequenceNumber = (Long) arguments[0];
      default -> {
        return false;
      }
    }
    return true;
  }

  private boolean recordValidation(String method, Object... arguments) {
    switch (method + "/" + arguments.length) {
      case "validateFromSnapshot/1" -> baseSnapshotId = (Long) arguments[0];
      case "conflictDetectionFilter/1" -> filter = (Expression) arguments[0];
      case "caseSensitive/1" -> caseSensitive = (Boolean) arguments[0];
      case "validateNoConflictingData/0", "validateNoConflictingDataFiles/0" ->
        refusesNewData = true;
      case "validateNoConflictingDeleteFiles/0" -> refusesNewDeletes = true;
      case "validateNoConflictingDeletes/0" -> refusesDeletesFromRemovedFiles = true;
      case "validateDeletedFiles/0" -> refusesDroppedTargets = true;
      case "validateDataFilesExist/1" -> {
        if (!(arguments[0] instanceof Collection<?> paths)) {
          return false; // It may be possible to read it only once.
        }
        paths.forEach(path -> mustExist.add(path.toString()));
      }
      case "validateWith/1" -> validator = (SnapshotAncestryValidator) arguments[0];
      default -> {
        return false;
      }
    }
    return true;
  }

  private boolean recordSetting(String method, Object... arguments) {
    return switch (method + "/" + arguments.length) {
      case "set/2" -> {
        summary.put((String) arguments[0], (String) arguments[1]);
        yield true;
      }
      case "toBranch/1" -> SnapshotRef.MAIN_BRANCH.equals(arguments[0]);
      // These are about manifests, and the plug-in has none to read, write or delete.
      case "scanManifestsWith/1", "writeManifestsWith/2", "deleteWith/1" -> true;
      default -> false;
    };
  }

  private static void addByKind(Object file, DataFileSet data, DeleteFileSet deletes) {
    if (file instanceof DataFile dataFile) {
      data.add(dataFile);
    } else {
      deletes.add((DeleteFile) file);
    }
  }
}
