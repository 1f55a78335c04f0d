package firn.iceberg;

/**
 * Says that Iceberg's own builder must commit a write, over REST. Thrown only if no send of that
 * write can have been applied. The message completes "because ...".
 */
final class UseStockPath extends RuntimeException {
  private static final long serialVersionUID = 1L;

  UseStockPath(String reason) {
    super(reason, null, false, false);
  }

  static void when(boolean condition, String reason) {
    if (condition) {
      throw new UseStockPath(reason);
    }
  }
}
