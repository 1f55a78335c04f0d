package firn;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.rest.RESTCatalog;

/**
 * The server under test. The system property `firn.uri` has its address, `firn.catalog` the class
 * of the catalog, and those that start with `catalog.` the catalog's properties.
 */
final class Firn {
  private Firn() {}

  static RESTCatalog connect(String name, Map<String, String> properties) {
    Map<String, String> all = new HashMap<>(properties);
    all.put("uri", Objects.requireNonNull(System.getProperty("firn.uri"), "firn.uri is not set"));
    System.getProperties().forEach((key, value) -> {
      if (key.toString().startsWith("catalog.")) {
        all.put(key.toString().substring("catalog.".length()), value.toString());
      }
    });
    return (RESTCatalog) CatalogUtil.loadCatalog(System.getProperty("firn.catalog"), name, all,
                                                 new Configuration());
  }

  /** A new location that the server allows, below the system property `firn.folder`. */
  static String freshFolder() {
    return System.getProperty("firn.folder") + "/" + UUID.randomUUID();
  }

  /** Drops everything below `parent`. */
  static void empty(RESTCatalog catalog, Namespace parent) {
    for (Namespace child : catalog.listNamespaces(parent)) {
      empty(catalog, child);
      catalog.listViews(child).forEach(catalog::dropView);
      catalog.listTables(child).forEach(catalog::dropTable);
      catalog.dropNamespace(child);
    }
  }
}
