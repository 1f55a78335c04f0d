package firn.iceberg;

import java.io.IOException;
import java.util.Map;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.Transaction;
import org.apache.iceberg.catalog.LoadContext;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.rest.RESTCatalog;

/**
 * Iceberg's REST catalog, whose tables send their writes to Firn's gRPC API where they can. Set
 * {@code catalog-impl} to this class; docs/java.md has the rest.
 *
 * <p>A write takes this path: {@link FirnTable} hands out a {@link RecordingBuilder}, which fills a
 * {@link RecordedWrite}. At the commit, {@link Changes} turns that into the API's change, and
 * {@link Committer} sends it. Wherever {@link UseStockPath} is thrown, Iceberg's own builder
 * commits over REST instead.
 */
public class FirnCatalog extends RESTCatalog {
  private final RestLogin login;
  private GrpcPort port;

  public FirnCatalog() {
    this(new RestLogin());
  }

  private FirnCatalog(RestLogin login) {
    super(login::newClient);
    this.login = login;
  }

  @Override
  public void initialize(String name, Map<String, String> properties) {
    super.initialize(name, properties);
    port = new GrpcPort(properties(), login);
  }

  @Override
  public Table loadTable(TableIdentifier name) {
    return wrap(name, super.loadTable(name));
  }

  @Override
  public Table loadTable(TableIdentifier name, LoadContext context) {
    return wrap(name, super.loadTable(name, context));
  }

  @Override
  public Table createTable(TableIdentifier name, Schema schema, PartitionSpec spec, String location,
                           Map<String, String> properties) {
    return wrap(name, super.createTable(name, schema, spec, location, properties));
  }

  @Override
  public Table createTable(TableIdentifier name, Schema schema, PartitionSpec spec,
                           Map<String, String> properties) {
    return wrap(name, super.createTable(name, schema, spec, properties));
  }

  @Override
  public Table createTable(TableIdentifier name, Schema schema, PartitionSpec spec) {
    return wrap(name, super.createTable(name, schema, spec));
  }

  @Override
  public Table createTable(TableIdentifier name, Schema schema) {
    return wrap(name, super.createTable(name, schema));
  }

  @Override
  public Table registerTable(TableIdentifier name, String metadataLocation) {
    return wrap(name, super.registerTable(name, metadataLocation));
  }

  @Override
  public Table registerTable(TableIdentifier name, String metadataLocation, boolean overwrite) {
    return wrap(name, super.registerTable(name, metadataLocation, overwrite));
  }

  @Override
  public TableBuilder buildTable(TableIdentifier name, Schema schema) {
    return new WrappingBuilder(name, super.buildTable(name, schema));
  }

  @Override
  public void close() throws IOException {
    if (port != null) {
      port.close();
    }
    super.close();
  }

  /** Metadata tables are no BaseTable, and stay as they are. */
  private Table wrap(TableIdentifier name, Table table) {
    if (!(table instanceof BaseTable loaded) || table instanceof FirnTable) {
      return table;
    }
    login.takeSession();
    return new FirnTable(name, loaded, port,
                         properties().containsKey(CatalogProperties.METRICS_REPORTER_IMPL));
  }

  private final class WrappingBuilder implements TableBuilder {
    private final TableIdentifier name;
    private final TableBuilder stock;

    WrappingBuilder(TableIdentifier name, TableBuilder stock) {
      this.name = name;
      this.stock = stock;
    }

    @Override
    public TableBuilder withPartitionSpec(PartitionSpec spec) {
      stock.withPartitionSpec(spec);
      return this;
    }

    @Override
    public TableBuilder withSortOrder(SortOrder order) {
      stock.withSortOrder(order);
      return this;
    }

    @Override
    public TableBuilder withLocation(String location) {
      stock.withLocation(location);
      return this;
    }

    @Override
    public TableBuilder withProperties(Map<String, String> properties) {
      stock.withProperties(properties);
      return this;
    }

    @Override
    public TableBuilder withProperty(String key, String value) {
      stock.withProperty(key, value);
      return this;
    }

    @Override
    public Table create() {
      return wrap(name, stock.create());
    }

    @Override
    public Transaction createTransaction() {
      return stock.createTransaction();
    }

    @Override
    public Transaction replaceTransaction() {
      return stock.replaceTransaction();
    }

    @Override
    public Transaction createOrReplaceTransaction() {
      return stock.createOrReplaceTransaction();
    }
  }
}
