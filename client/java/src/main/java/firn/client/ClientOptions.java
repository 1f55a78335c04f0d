package firn.client;

import java.time.Duration;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;

/** The settings of a {@link FirnClient}, which copies them. */
public final class ClientOptions {
  final String address;
  String writer = "";
  Duration timeout = Duration.ofSeconds(60);
  Duration resendFor = Duration.ofMinutes(2);
  SSLContext tls;
  Supplier<String> token = () -> null;

  /** Calls to the server at HOST:PORT are spread over all addresses of the host. */
  public ClientOptions(String address) {
    this.address = address;
  }

  /** The writer name for commits whose request has none. */
  public ClientOptions writer(String name) {
    writer = name;
    return this;
  }

  /** The deadline of each call. */
  public ClientOptions timeout(Duration duration) {
    timeout = duration;
    return this;
  }

  /** How long a commit is resent while its outcome is unknown or the server asks it to wait. */
  public ClientOptions resendFor(Duration duration) {
    resendFor = duration;
    return this;
  }

  /** Encrypts the connection. {@code SSLContext.getDefault()} has the JVM's trust store. */
  public ClientOptions tls(SSLContext context) {
    tls = context;
    return this;
  }

  /** Gives the bearer token, or null, for each call. Must be thread-safe. */
  public ClientOptions token(Supplier<String> supplier) {
    token = supplier;
    return this;
  }
}
