package firn.client;

import firn.proto.v1.CatalogServiceGrpc;
import firn.proto.v1.CatalogServiceGrpc.CatalogServiceBlockingStub;
import firn.proto.v1.CommitRequest;
import firn.proto.v1.CommitResponse;
import firn.proto.v1.CommitTablesRequest;
import firn.proto.v1.CommitTablesResponse;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

/** A client of Firn's gRPC API. Thread-safe. It connects on first use, and again as needed. */
public final class FirnClient implements AutoCloseable {
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private final ManagedChannel channel;
  private final String writer;
  private final Duration timeout;
  private final Duration resendFor;
  private final Supplier<String> token;

  public FirnClient(ClientOptions options) {
    channel = Channels.open(options.address, options.tls);
    writer = options.writer;
    timeout = options.timeout;
    resendFor = options.resendFor;
    token = options.token;
  }

  /** The stub for one plain call, with the token and a deadline that runs from now. */
  public CatalogServiceBlockingStub call() {
    CatalogServiceBlockingStub stub = CatalogServiceGrpc.newBlockingStub(channel).withDeadlineAfter(
        timeout.toNanos(), TimeUnit.NANOSECONDS);
    String bearer = token.get();
    if (bearer == null) {
      return stub;
    }
    Metadata headers = new Metadata();
    headers.put(AUTHORIZATION, "Bearer " + bearer);
    return stub.withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));
  }

  /**
   * A UUID of version 7, which begins with the time. The server's store keeps such ids with less
   * work than random ones.
   */
  public static String newCommitId() {
    UUID random = UUID.randomUUID();
    long high = System.currentTimeMillis() << 16 | 0x7000 | random.getMostSignificantBits() & 0xFFF;
    return new UUID(high, random.getLeastSignificantBits()).toString();
  }

  /**
   * Commits, under a new commit id if the request has none. Resends under that id while the outcome
   * is unknown or the server asks it to wait.
   *
   * @throws ConflictException if a conflict rule has refused the commit
   * @throws OutcomeUnknownException if the commit may have been applied
   * @throws io.grpc.StatusRuntimeException if it has not been applied, for any other reason
   */
  public CommitResponse commit(CommitRequest request) {
    CommitRequest named = withNames(request, FirnClient::newCommitId);
    return sendUntilCertain(named.getCommitId(), stub -> stub.commit(named));
  }

  /** Commits to several tables atomically, and otherwise as {@link #commit} does. */
  public CommitTablesResponse commitTables(CommitTablesRequest request) {
    String sharedId = newCommitId();
    CommitTablesRequest.Builder named = CommitTablesRequest.newBuilder();
    request.getCommitsList().forEach(commit -> named.addCommits(withNames(commit, () -> sharedId)));
    String firstId = named.getCommitsCount() > 0 ? named.getCommits(0).getCommitId() : sharedId;
    return sendUntilCertain(firstId, stub -> stub.commitTables(named.build()));
  }

  /** Resends and throws as {@link #commit} does, for any call whose request has `commitId`. */
  public <T> T sendUntilCertain(String commitId, Function<CatalogServiceBlockingStub, T> send) {
    // gRPC's own wait between attempts to connect grows to two minutes.
    return new Resender(commitId, resendFor, channel::resetConnectBackoff)
        .run(() -> send.apply(call()));
  }

  /** Connects if need be. Returns false if that fails, or takes longer than `limit`. */
  public boolean connect(Duration limit) throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    ConnectivityState state = channel.getState(true);
    while (state == ConnectivityState.IDLE || state == ConnectivityState.CONNECTING) {
      CountDownLatch changed = new CountDownLatch(1);
      channel.notifyWhenStateChanged(state, changed::countDown);
      if (!changed.await(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        return false;
      }
      state = channel.getState(true);
    }
    return state == ConnectivityState.READY;
  }

  /** Calls that have begun go on. */
  @Override
  public void close() {
    channel.shutdown();
  }

  private CommitRequest withNames(CommitRequest request, Supplier<String> newId) {
    CommitRequest.Builder named = request.toBuilder();
    if (request.getCommitId().isEmpty()) {
      named.setCommitId(newId.get());
    }
    if (request.getWriter().isEmpty()) {
      named.setWriter(writer);
    }
    return named.build();
  }
}
