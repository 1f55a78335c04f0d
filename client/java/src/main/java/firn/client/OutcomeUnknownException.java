package firn.client;

/**
 * A commit may have been applied, or may yet be. Keep its files. To find out, send the same request
 * again under {@link #commitId}.
 */
public final class OutcomeUnknownException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String commitId;

  OutcomeUnknownException(String commitId, RuntimeException last) {
    super("commit " + commitId + " may have been applied: " + last.getMessage(), last);
    this.commitId = commitId;
  }

  public String commitId() {
    return commitId;
  }
}
