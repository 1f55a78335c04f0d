package firn.client;

import io.grpc.ManagedChannel;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.handler.ssl.ApplicationProtocolConfig;
import io.grpc.netty.shaded.io.netty.handler.ssl.ClientAuth;
import io.grpc.netty.shaded.io.netty.handler.ssl.IdentityCipherSuiteFilter;
import io.grpc.netty.shaded.io.netty.handler.ssl.JdkSslContext;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;

/** Sets up gRPC's connections. */
final class Channels {
  // Keepalives find a replica whose machine has died without closing its connections.
  private static final long KEEPALIVE_SECONDS = 10;
  // Some jobs never close their catalogs. An idle channel holds no connection and no thread.
  private static final long IDLE_MINUTES = 2;
  private static final ApplicationProtocolConfig HTTP_2 = new ApplicationProtocolConfig(
      ApplicationProtocolConfig.Protocol.ALPN,
      ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
      ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT, "h2");

  private Channels() {}

  /** If `tls` is null, the channel is not encrypted. */
  static ManagedChannel open(String address, SSLContext tls) {
    NettyChannelBuilder builder = NettyChannelBuilder.forTarget("dns:///" + address)
                                      .defaultLoadBalancingPolicy("round_robin")
                                      .idleTimeout(IDLE_MINUTES, TimeUnit.MINUTES)
                                      .keepAliveTime(KEEPALIVE_SECONDS, TimeUnit.SECONDS)
                                      .keepAliveTimeout(KEEPALIVE_SECONDS, TimeUnit.SECONDS);
    if (tls == null) {
      return builder.usePlaintext().build();
    }
    return builder
        .sslContext(new JdkSslContext(tls, true, null, IdentityCipherSuiteFilter.INSTANCE, HTTP_2,
                                      ClientAuth.NONE, null, false))
        .build();
  }
}
