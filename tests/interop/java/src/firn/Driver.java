package firn;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.PendingUpdate;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.exceptions.CleanableFailure;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.relocated.com.google.common.util.concurrent.MoreExecutors;
import org.apache.iceberg.util.JsonUtil;
import org.apache.iceberg.util.SerializationUtil;
import org.apache.iceberg.util.SnapshotUtil;

/** Iceberg's Java library for Python tests: a request on each line of input, and an answer. */
final class Driver {
  private static final ExecutorService IN_THIS_THREAD = MoreExecutors.newDirectExecutorService();

  private Catalog firn; // Connected when it is first needed.
  private final Map<String, PendingUpdate<?>> begun = new HashMap<>();
  private final Map<String, Table> held = new HashMap<>(); // These are not loaded again.
  private Table own; // With no Firn behind it.

  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Driver driver = new Driver();
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.println(json.writeValueAsString(driver.answer(json.readTree(line))));
    }
    System.exit(0);
  }

  private Object answer(JsonNode request) throws Exception {
    return switch (request.get("do").asText()) {
      case "create" -> create(request);
      case "begin" ->
        begun.put(request.get("as").asText(), Writes.begin(table(request), request.get("write")))
            == null;
      case "commit" -> commit(begun.remove(request.get("as").asText()));
      case "outcome" -> outcome(begun.get(request.get("as").asText()));
      case "hold" -> held.put(request.get("table").asText(), load(request)) == null;
      case "serialize" ->
        SerializationUtil
            .<Table>deserializeFromBytes(SerializationUtil.serializeToBytes(table(request)))
            .currentSnapshot()
            .snapshotId();
      case "append" -> new Appenders(request).run();
      case "serve" -> ReferenceServer.start(JsonUtil.getStringMap("catalog", request));
      case "expire" -> expire(table(request), request.path("before_ms").asLong(Long.MAX_VALUE));
      case "roll back" ->
        commit(table(request).manageSnapshots().rollbackToTime(request.get("ms").asLong()));
      case "rewrite manifests" -> commit(table(request).rewriteManifests().clusterBy(file -> 0));
      case "follow" -> Followers.read(table(request));
      case "as of" -> SnapshotUtil.snapshotIdAsOfTime(table(request), request.get("ms").asLong());
      case "plan" -> plan(table(request));
      case "read" -> read(table(request), request);
      default -> throw new IllegalArgumentException(request.toString());
    };
  }

  private Table table(JsonNode request) {
    if (!request.hasNonNull("table")) {
      return own;
    }
    Table table = held.get(request.get("table").asText());
    return table != null ? table : load(request);
  }

  private Table load(JsonNode request) {
    if (firn == null) {
      firn = Firn.connect("firn", Map.of());
    }
    return firn.loadTable(TableIdentifier.parse(request.get("table").asText()));
  }

  private boolean create(JsonNode request) {
    TableIdentifier name = TableIdentifier.of("own", "t");
    Schema schema = SchemaParser.fromJson(request.get("schema"));
    InMemoryCatalog catalog = new InMemoryCatalog();
    catalog.initialize("own", Map.of());
    catalog.createNamespace(name.namespace());
    own =
        catalog.createTable(name, schema, PartitionSpecParser.fromJson(schema, request.get("spec")),
                            Map.of("format-version", request.get("format").asText()));
    return true;
  }

  /** "OK", or why the library refused. */
  private static String commit(PendingUpdate<?> update) {
    // On a pool of threads, the library spends most of a small commit asleep.
    if (update instanceof SnapshotUpdate<?> snapshot)
      snapshot.scanManifestsWith(IN_THIS_THREAD);
    try {
      update.commit();
      return "OK";
    } catch (ValidationException | IllegalArgumentException refusal) {
      return refusal.getMessage();
    }
  }

  /** "OK"; or the exception, marked if engines would then delete the write's files. */
  private static String outcome(PendingUpdate<?> update) {
    try {
      update.commit();
      return "OK";
    } catch (RuntimeException failure) {
      return (failure instanceof CleanableFailure ? "cleanable " : "")
          + failure.getClass().getSimpleName() + ": " + failure.getMessage();
    }
  }

  /** The snapshots from before that time but the last, and the files that only they have. */
  private static boolean expire(Table table, long beforeMs) {
    table.expireSnapshots().expireOlderThan(beforeMs).commit();
    return true;
  }

  /** Each data file, with the delete files that apply to it. */
  private static Map<String, List<String>> plan(Table table) throws IOException {
    Map<String, List<String>> files = new TreeMap<>();
    try (CloseableIterable<FileScanTask> tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) {
        files.put(task.file().location(),
                  task.deletes().stream().map(DeleteFile::location).sorted().toList());
      }
    }
    return files;
  }

  /** The rows of `main`; or those of the request's `tag`, or as of its time `ms`. */
  private static List<Map<String, Object>> read(Table table, JsonNode request) throws IOException {
    Schema schema = TableUtil.supportsRowLineage(table)
        ? MetadataColumns.schemaWithRowLineage(table.schema())
        : table.schema();
    List<Map<String, Object>> rows = new ArrayList<>();
    IcebergGenerics.ScanBuilder scan = IcebergGenerics.read(table);
    if (request.has("tag"))
      scan.useSnapshot(table.snapshot(request.get("tag").asText()).snapshotId());
    if (request.has("ms"))
      scan.asOfTime(request.get("ms").asLong());
    try (CloseableIterable<Record> records = scan.project(schema).build()) {
      for (Record record : records) {
        Map<String, Object> row = new HashMap<>();
        for (var column : schema.columns()) {
          Object value = record.getField(column.name());
          row.put(column.name(),
                  value == null || value instanceof Number ? value : value.toString());
        }
        rows.add(row);
      }
    }
    return rows;
  }
}
