package firn.client;

import firn.proto.v1.Conflict;
import io.grpc.StatusRuntimeException;

/** A commit was refused by a conflict rule. No send of it has been applied, or will be. */
public final class ConflictException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Conflict conflict;

  ConflictException(Conflict conflict, StatusRuntimeException cause) {
    super(cause.getStatus().getDescription()
              + (conflict.getId().isEmpty() ? "" : " [firn explain " + conflict.getId() + "]"),
          cause);
    this.conflict = conflict;
  }

  /** The conflict's id, code, resolution and winner. */
  public Conflict conflict() {
    return conflict;
  }
}
