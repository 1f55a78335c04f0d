package firn.iceberg;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.URI;
import java.util.Map;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.rest.HTTPClient;
import org.apache.iceberg.rest.HTTPHeaders;
import org.apache.iceberg.rest.HTTPRequest;
import org.apache.iceberg.rest.ImmutableHTTPRequest;
import org.apache.iceberg.rest.RESTClient;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.auth.AuthSession;

/**
 * Lends the REST catalog's login to gRPC. Iceberg keeps its sessions to itself, but hands one to
 * the HTTP client for each call, so this watches that client. Thread-safe.
 */
final class RestLogin {
  private static final String BEARER = "Bearer ";

  // Threads that renew tokens use the client too, with other sessions.
  private final ThreadLocal<AuthSession> lastUsed = new ThreadLocal<>();
  private volatile AuthSession session = AuthSession.EMPTY;

  /** The client that RESTCatalog would make, with a watch on it. */
  RESTClient newClient(Map<String, String> properties) {
    RESTClient client = HTTPClient.builder(properties)
                            .uri(properties.get(CatalogProperties.URI))
                            .withHeaders(RESTUtil.configHeaders(properties))
                            .build();
    return (RESTClient) Proxy.newProxyInstance(RESTClient.class.getClassLoader(),
                                               new Class<?>[] {RESTClient.class},
                                               (proxy, method, arguments) -> {
                                                 if ("withAuthSession".equals(method.getName())) {
                                                   lastUsed.set((AuthSession) arguments[0]);
                                                 }
                                                 try {
                                                   return method.invoke(client, arguments);
                                                 } catch (InvocationTargetException thrown) {
                                                   throw thrown.getCause();
                                                 }
                                               });
  }

  /** Call on a thread that has just loaded or created a table, to take that table's session. */
  void takeSession() {
    AuthSession used = lastUsed.get();
    lastUsed.remove();
    if (used != null) {
      session = used;
    }
  }

  /** The bearer token that a request to `uri` with these `headers` would carry now, or null. */
  String token(URI uri, HTTPHeaders headers) {
    HTTPRequest request = ImmutableHTTPRequest.builder()
                              .baseUri(uri)
                              .method(HTTPRequest.HTTPMethod.GET)
                              .path("v1/config")
                              .headers(headers)
                              .build();
    String value = header(session.authenticate(request).headers(), "Authorization");
    boolean isBearer = value != null && value.regionMatches(true, 0, BEARER, 0, BEARER.length());
    return isBearer ? value.substring(BEARER.length()) : null;
  }

  /** Null if there is none of that name. */
  static String header(HTTPHeaders headers, String name) {
    return headers.entries(name)
        .stream()
        .findFirst()
        .map(HTTPHeaders.HTTPHeader::value)
        .orElse(null);
  }
}
