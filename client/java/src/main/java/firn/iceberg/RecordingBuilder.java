package firn.iceberg;

import firn.proto.v1.CommitResponse;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stands in for one of Iceberg's builders, such as AppendFiles. It commits over gRPC if it has
 * understood every call, and otherwise replays the calls on Iceberg's own builder. It is a dynamic
 * proxy so that a method from a later release of Iceberg takes the stock path too.
 */
final class RecordingBuilder implements InvocationHandler {
  private static final Logger LOG = LoggerFactory.getLogger(RecordingBuilder.class);

  private record Call(Method method, Object[] arguments) {}

  private final Supplier<? extends SnapshotUpdate<?>> newStock;
  private final Committer committer;
  private final RecordedWrite write;
  private final List<Call> unplayed = new ArrayList<>();
  private SnapshotUpdate<?> stock; // Made when it is first needed, which for most appends is never.
  private boolean mayHaveLanded; // Over gRPC.
  private CommitResponse response;

  private RecordingBuilder(Class<?> type, Supplier<? extends SnapshotUpdate<?>> newStock,
                           Committer committer) {
    this.newStock = newStock;
    this.committer = committer;
    this.write = committer.begin(type);
  }

  static <T extends SnapshotUpdate<T>> T create(Class<T> type, Supplier<T> newStock,
                                                Committer committer) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
                                            new RecordingBuilder(type, newStock, committer)));
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    try {
      if (method.getDeclaringClass() == Object.class) {
        return "equals".equals(method.getName()) ? proxy == arguments[0] : method.invoke(this);
      }
      return dispatch(proxy, new Call(method, arguments));
    } catch (InvocationTargetException thrown) {
      throw thrown.getCause();
    }
  }

  private Object dispatch(Object proxy, Call call) throws ReflectiveOperationException {
    String name = call.method().getName();
    if ("commit".equals(name)) {
      commit();
      return null;
    }
    if ("updateEvent".equals(name) && response != null) {
      return committer.event(write);
    }
    boolean isUnderstood = write.record(name, call.arguments());
    // The caller may change a collection after the call, so Iceberg's builder must see it now.
    if (isUnderstood && !(call.arguments().length > 0 && call.arguments()[0] instanceof Iterable)) {
      unplayed.add(call);
      return proxy;
    }
    Object result = call.method().invoke(stock(), call.arguments());
    return result == stock ? proxy : result;
  }

  private void commit() throws ReflectiveOperationException {
    try {
      response = committer.commit(write);
      mayHaveLanded = true;
    } catch (CommitStateUnknownException unknown) {
      mayHaveLanded = true;
      throw unknown;
    } catch (UseStockPath reason) {
      if (mayHaveLanded) { // The caller has called commit before.
        throw new CommitStateUnknownException(reason);
      }
      LOG.info("Committing to {} over REST, because {}", committer, reason.getMessage());
      write.keepOnStockPath(reason.getMessage());
      committer.commitOverRest(write, stock());
    }
  }

  private SnapshotUpdate<?> stock() throws ReflectiveOperationException {
    if (stock == null) {
      stock = newStock.get();
    }
    for (Call call : unplayed) {
      call.method().invoke(stock, call.arguments());
    }
    unplayed.clear();
    return stock;
  }
}
