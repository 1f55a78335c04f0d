package firn.client;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.rpc.RetryInfo;
import firn.proto.v1.Conflict;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/** Sends one commit until its outcome is certain. docs/api.md says what each status means. */
final class Resender {
  private static final long FIRST_DELAY_MS = 20;
  private static final long MAX_DELAY_MS = 2000;

  private final String commitId;
  private final long deadlineNanos;
  private final Runnable beforeResend;
  private boolean inDoubt; // Whether a send so far may have been applied.

  Resender(String commitId, Duration patience, Runnable beforeResend) {
    this.commitId = commitId;
    this.deadlineNanos = System.nanoTime() + patience.toNanos();
    this.beforeResend = beforeResend;
  }

  /** Throws as {@link FirnClient#commit} does. */
  <T> T run(Supplier<T> send) {
    for (long ceilingMs = FIRST_DELAY_MS;; ceilingMs = Math.min(2 * ceilingMs, MAX_DELAY_MS)) {
      try {
        return send.get();
      } catch (StatusRuntimeException failure) {
        Optional<Duration> askedToWait =
            detail(failure, RetryInfo.class)
                .map(RetryInfo::getRetryDelay)
                .map(delay -> Duration.ofSeconds(delay.getSeconds(), delay.getNanos()));
        boolean unknown = askedToWait.isEmpty() && mayHaveBeenApplied(failure);
        inDoubt |= unknown;
        Duration delay =
            askedToWait.orElse(Duration.ZERO)
                .plusMillis(ThreadLocalRandom.current().nextLong(ceilingMs / 2, ceilingMs));
        if (!(unknown || askedToWait.isPresent()) || !sleep(delay)) {
          throw toOutcome(failure);
        }
        beforeResend.run();
      } catch (RuntimeException failure) { // Such as from the supplier of tokens.
        throw inDoubt ? new OutcomeUnknownException(commitId, failure) : failure;
      }
    }
  }

  /** Returns false if the deadline comes first, or the thread is interrupted. */
  private boolean sleep(Duration delay) {
    if (deadlineNanos - System.nanoTime() < delay.toNanos()) {
      return false;
    }
    try {
      Thread.sleep(delay.toMillis());
      return true;
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private RuntimeException toOutcome(StatusRuntimeException last) {
    Optional<Conflict> conflict = detail(last, Conflict.class);
    if (inDoubt && conflict.filter(Resender::rulesOutEarlierSends).isEmpty()) {
      return new OutcomeUnknownException(commitId, last);
    }
    return conflict.isPresent() ? new ConflictException(conflict.get(), last) : last;
  }

  private static boolean mayHaveBeenApplied(StatusRuntimeException failure) {
    return switch (failure.getStatus().getCode()) {
      case UNAVAILABLE, DEADLINE_EXCEEDED, CANCELLED, INTERNAL, UNKNOWN -> true;
      // With no RetryInfo this is from gRPC itself. Either the message is too large, or gRPC ran
      // short of memory and cancelled the call. Only the text tells which.
      case RESOURCE_EXHAUSTED -> !failure.getMessage().contains("larger than max");
      default -> false;
    };
  }

  /** After any other conflict, the server may have forgotten the commit id. */
  private static boolean rulesOutEarlierSends(Conflict conflict) {
    return switch (conflict.getCode()) {
      case CODE_TABLE_REPLACED, CODE_HISTORY_EXPIRED, CODE_DUPLICATE_FILE, UNRECOGNIZED -> false;
      default -> true;
    };
  }

  private static <T extends Message> Optional<T> detail(StatusRuntimeException failure,
                                                        Class<T> type) {
    try {
      for (Any detail :
           StatusProto.fromStatusAndTrailers(failure.getStatus(), failure.getTrailers())
               .getDetailsList()) {
        if (detail.is(type)) {
          return Optional.of(detail.unpack(type));
        }
      }
    } catch (InvalidProtocolBufferException | IllegalArgumentException malformed) {
      failure.addSuppressed(malformed);
    }
    return Optional.empty();
  }
}
