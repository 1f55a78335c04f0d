package firn;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.function.Consumer;
import java.util.stream.StreamSupport;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.PendingUpdate;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.ExpressionParser;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.DataFileSet;
import org.apache.iceberg.util.DeleteFileSet;
import org.apache.iceberg.util.JsonUtil;

/**
 * Sets up each kind of write with the validations that Spark's SparkWrite, SparkPositionDeltaWrite
 * and rewrite actions ask for; an upsert, as Flink's. tests/support/pairs.py describes the writes.
 */
final class Writes {
  private final Table table;
  private final JsonNode write;
  private final Snapshot base;
  private final Expression filter;
  private final boolean serializable;

  private Writes(Table table, JsonNode write) {
    this.table = table;
    this.write = write;
    // A stream's writes read nothing.
    this.base = write.has("summary") ? null : table.currentSnapshot();
    this.filter = ExpressionParser.fromJson(write.get("where").toString(), table.schema());
    this.serializable = write.get("serializable").asBoolean();
  }

  static PendingUpdate<?> begin(Table table, JsonNode write) {
    PendingUpdate<?> update = beginKind(table, write);
    if (write.has("summary")) {
      JsonUtil.getStringMap("summary", write).forEach(((SnapshotUpdate<?>) update)::set);
    }
    if (write.has("branch")) {
      ((SnapshotUpdate<?>) update).toBranch(write.get("branch").asText());
    }
    if (write.has("unless_key")) { // As Kafka Connect looks for offsets that it has not seen.
      String key = write.get("unless_key").asText();
      ((SnapshotUpdate<?>) update)
          .validateWith(ancestors
                        -> StreamSupport.stream(ancestors.spliterator(), false)
                               .noneMatch(snapshot -> snapshot.summary().containsKey(key)));
    }
    return update;
  }

  private static PendingUpdate<?> beginKind(Table table, JsonNode write) {
    Writes writes = new Writes(table, write);
    return switch (write.get("kind").asText()) {
      case "append" -> writes.append();
      case "copy-on-write" -> writes.copyOnWrite();
      case "merge-on-read update" ->
        writes.mergeOnRead().validateDeletedFiles().validateNoConflictingDeleteFiles();
      case "merge-on-read delete" -> writes.mergeOnRead();
      case "partition delete" -> table.newDelete().deleteFromRowFilter(writes.filter);
      case "partition overwrite" ->
        writes.validated(table.newOverwrite().overwriteByRowFilter(writes.filter));
      case "upsert" -> writes.rowDelta();
      case "compaction", "merge of deletes" -> writes.rewrite();
      case "add column" -> table.updateSchema().addColumn("note", Types.StringType.get());
      case "add column in a transaction" -> writes.addColumnAsSpark();
      case "require column" -> writes.requireColumn();
      case "add partition field" -> table.updateSpec().addField("id");
      case "upgrade" -> table.updateProperties().set("format-version", "3");
      case "rollback" -> table.manageSnapshots().rollbackTo(writes.base.parentId());
      default -> throw new IllegalArgumentException(write.toString());
    };
  }

  private PendingUpdate<?> requireColumn() {
    return table.updateSchema().allowIncompatibleChanges().requireColumn("id");
  }

  private PendingUpdate<?> addColumnAsSpark() {
    Transaction transaction = table.newTransaction();
    transaction.updateSchema().addColumn("note", Types.StringType.get()).commit();
    return new PendingUpdate<Void>() {
      @Override
      public Void apply() {
        return null;
      }

      @Override
      public void commit() {
        transaction.commitTransaction();
      }
    };
  }

  private PendingUpdate<?> append() {
    var append = table.newAppend();
    each("add", append::appendFile, null);
    return append;
  }

  private OverwriteFiles copyOnWrite() {
    DataFileSet files = DataFileSet.create();
    DeleteFileSet vectors = DeleteFileSet.create();
    each("remove", files::add, null);
    each("dangling", null, vectors::add);
    return validated(
        table.newOverwrite().deleteFiles(files, vectors).conflictDetectionFilter(filter));
  }

  private OverwriteFiles validated(OverwriteFiles overwrite) {
    each("add", overwrite::addFile, null);
    overwrite.validateFromSnapshot(base.snapshotId()).validateNoConflictingDeletes();
    return serializable ? overwrite.validateNoConflictingData() : overwrite;
  }

  private RowDelta rowDelta() {
    RowDelta delta = table.newRowDelta();
    each("add", delta::addRows, delta::addDeletes);
    each("remove", null, delta::removeDeletes);
    return delta;
  }

  private RowDelta mergeOnRead() {
    RowDelta delta =
        rowDelta().conflictDetectionFilter(filter).validateFromSnapshot(base.snapshotId());
    delta.validateDataFilesExist(JsonUtil.getStringList("targets", write));
    return serializable ? delta.validateNoConflictingDataFiles() : delta;
  }

  private RewriteFiles rewrite() {
    RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(base.snapshotId());
    if (write.get("kind").asText().equals("compaction"))
      rewrite.dataSequenceNumber(base.sequenceNumber());
    each("remove", rewrite::deleteFile, rewrite::deleteFile);
    each("dangling", null, rewrite::deleteFile);
    each("add", rewrite::addFile, file -> rewrite.addFile(file, base.sequenceNumber()));
    return rewrite;
  }

  private void each(String list, Consumer<DataFile> data, Consumer<DeleteFile> deletes) {
    for (JsonNode described : write.get(list)) {
      ContentFile<?> file = ContentFileParser.fromJson(described, table.specs());
      if (file instanceof DataFile dataFile) {
        data.accept(dataFile);
      } else {
        deletes.accept((DeleteFile) file);
      }
    }
  }
}
