package firn;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.types.DataTypes;

/**
 * Spark for Python tests. It prints a port on loopback, and runs until its input ends. Each
 * connection is a job with its own thread, session and catalog: a request on each line, and an
 * answer.
 */
final class SparkDriver {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Set<String> GATES = ConcurrentHashMap.newKeySet();

  private final SparkSession session;
  private StreamingQuery stream;

  private SparkDriver(SparkSession session) {
    this.session = session;
    session.udf().register("held", (UDF2<String, Long, Long>) SparkDriver::held,
                           DataTypes.LongType);
  }

  public static void main(String[] arguments) throws IOException {
    SparkSession spark = SparkSession.builder().getOrCreate();
    ServerSocket listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
    new Thread(() -> accept(listener, spark)).start();
    System.out.println(listener.getLocalPort());
    System.in.transferTo(OutputStream.nullOutputStream());
    System.exit(0);
  }

  private static void accept(ServerSocket listener, SparkSession spark) {
    try (Socket socket = listener.accept()) {
      new Thread(() -> accept(listener, spark)).start();
      new SparkDriver(spark.newSession()).serve(socket);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private void serve(Socket socket) throws IOException {
    SparkSession.setActiveSession(session);
    BufferedReader input =
        new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
    PrintStream output = new PrintStream(socket.getOutputStream(), true, StandardCharsets.UTF_8);
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      output.println(JSON.writeValueAsString(answer(JSON.readTree(line))));
    }
  }

  private Map<String, Object> answer(JsonNode request) {
    try {
      return Map.of("rows", run(request).stream().map(SparkDriver::values).toList());
    } catch (Exception failure) { // Scala declares none.
      return Map.of("error", withCauses(failure));
    }
  }

  private List<Row> run(JsonNode request) throws TimeoutException {
    switch (request.get("do").asText()) {
      case "sql" -> {
        return session.sql(request.get("statement").asText()).collectAsList();
      }
      case "set" -> session.conf().set(request.get("key").asText(), request.get("value").asText());
      case "start" -> stream = start(request);
      case "drain" -> stream.processAllAvailable();
      case "stop" -> stream.stop();
      default -> throw new IllegalArgumentException(request.toString());
    }
    return List.of();
  }

  /** Streams a folder of JSON files into a table, with an epoch for each file. */
  private StreamingQuery start(JsonNode request) throws TimeoutException {
    return session.readStream()
        .schema("id bigint, region string")
        .option("maxFilesPerTrigger", 1)
        .json(request.get("source").asText())
        .writeStream()
        .option("checkpointLocation", request.get("checkpoint").asText())
        .toTable(request.get("table").asText());
  }

  /** Holds a job between its read and its commit: makes a file, and waits until that is gone. */
  private static Long held(String path, Long value) throws IOException, InterruptedException {
    if (!GATES.add(path)) { // A copy-on-write DELETE evaluates its condition twice.
      return value;
    }
    Path gate = Files.createFile(Path.of(path));
    while (Files.exists(gate)) {
      Thread.sleep(10);
    }
    return value;
  }

  private static String withCauses(Throwable failure) {
    Throwable cause = failure.getCause();
    return failure + (cause == null ? "" : "\nCaused by: " + withCauses(cause));
  }

  private static List<Object> values(Row row) {
    return IntStream.range(0, row.size()).mapToObj(row::get).toList();
  }
}
