package firn;

import java.io.File;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.Files;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/** The request handlers of Iceberg's reference REST server, behind Jetty on loopback. */
final class ReferenceServer {
  private ReferenceServer() {}

  /** Local files, written with no sync. */
  public static final class PlainFiles implements FileIO {
    private static final long serialVersionUID = 1;

    public PlainFiles() {}

    @Override
    public InputFile newInputFile(String location) {
      return Files.localInput(file(location));
    }

    @Override
    public OutputFile newOutputFile(String location) {
      file(location).getParentFile().mkdirs(); // Iceberg fails if two threads make it at once.
      return Files.localOutput(file(location));
    }

    @Override
    public void deleteFile(String location) {
      file(location).delete();
    }

    private static File file(String location) {
      return new File(URI.create(location).getPath());
    }
  }

  /** Returns its URL. It runs until the process ends. */
  static String start(Map<String, String> catalog) throws Exception {
    var handlers = new RESTCatalogAdapter(
        CatalogUtil.buildIcebergCatalog("reference", catalog, new Configuration()));
    var routes = new ServletContextHandler();
    routes.addServlet(new RESTCatalogServlet(handlers), "/*");
    var jetty = new Server(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    jetty.setHandler(routes);
    jetty.start();
    return jetty.getURI().toString();
  }
}
