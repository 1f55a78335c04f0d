package firn;

import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs Flink SQL on a mini cluster. Flink's own SQL client would need a whole distribution. */
public final class SqlScript {
  private SqlScript() {}

  /** Takes the folder that holds config.yaml, and then the statements. */
  public static void main(String[] arguments) throws ExecutionException, InterruptedException {
    TableEnvironment flink =
        TableEnvironment.create(GlobalConfiguration.loadConfiguration(arguments[0]));
    for (String statement : List.of(arguments).subList(1, arguments.length)) {
      flink.executeSql(statement).await();
    }
  }
}
