# See docs/kubernetes.md. Every Secret or PersistentVolumeClaim named here must be in the release's
# namespace.

image:
  # Build docker/Dockerfile, and push it where your cluster can pull it.
  repository: firn
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of image pull Secrets.
  pullSecrets: []

store:
  # Where the catalog keeps its own data.
  # rocksdb: a StatefulSet of one server with a volume.
  # postgresql: a Deployment of any number of servers.
  type: rocksdb
  rocksdb:
    # Kubernetes does not let a StatefulSet change its volume's size or storage class. To grow the
    # volume, edit its PersistentVolumeClaim.
    size: 20Gi
    storageClass: ""
    # Runs the pod with no server in it, so that you can restore or copy the store.
    maintenance: false
  postgresql:
    # The Secret, and the key in it, that holds postgresql://user:password@host:5432/database.
    secret: ""
    key: uri

# By default 1 on RocksDB, and 3 on PostgreSQL.
replicas: null

# Where table files go. Set `url` or `claim`. With neither, tables go on the RocksDB volume, where
# no engine can read them.
warehouse:
  # s3://bucket/prefix. The endpoint, region and role go under `config`.
  url: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Not needed if the service account has
  # a role.
  credentialsSecret: ""
  # A ReadWriteMany PersistentVolumeClaim. Engines must mount it at the same path as the server.
  claim: ""
  mountPath: /warehouse

# The server's config file: flags from docs/server.md, without the leading dashes. A change restarts
# the pods. Put no secrets here: the file is stored in a ConfigMap.
config:
  log-format: json
  audit-log: "-"
  # s3-region: eu-west-1
  # store-connections: 16
  # allow-location: [s3://old-lake/sales, s3://old-lake/ads]

auth:
  # If false, anyone who can connect may do anything.
  enabled: true
  # Sections to add to the access file, after the generated [admin]. A change needs no restart.
  access: ""
  # A Secret of your own to use instead of the generated one. It needs the key access.ini and, for
  # the load test, admin-token. Set this with `helm template` or Argo CD, which would otherwise
  # generate a new token on every run.
  secret: ""

tls:
  # A Secret with tls.crt and tls.key turns on TLS on both ports. A renewal needs no restart.
  secret: ""
  # The key in that Secret with the CA that the load test, the compactor and Prometheus should trust.
  # "" uses the system's CAs.
  caKey: ca.crt
  # A Secret with ca.crt. If set, every client needs a certificate from that CA. The kubelet has no
  # such certificate, so the probes then only check that the port is open.
  clientCaSecret: ""
  # A Secret with a client certificate from that CA, as tls.crt and tls.key, for the load test,
  # the compactor and Prometheus.
  clientSecret: ""

service:
  type: ClusterIP
  annotations: {}

serviceAccount:
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

resources:
  requests:
    cpu: "1"
    memory: 1Gi
  limits:
    # 0.5 GiB for the server under load, 2 GiB for max-request-memory and 1 GiB for gRPC's buffers.
    memory: 4Gi

# On shutdown, calls in progress get 10 seconds, and then the server writes every table's pending
# commits to its Iceberg metadata. If the pod is killed first, the next server finishes that work.
terminationGracePeriodSeconds: 60

# Created only if there are several replicas. With one replica, a budget would either allow every
# drain or block every drain.
disruptionBudget:
  enabled: true
  maxUnavailable: 1

# These meet the "restricted" Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Standard Kubernetes settings for the server's pods.
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

monitoring:
  # serviceMonitor and alerts need the Prometheus Operator. Set `labels` to the labels that your
  # Prometheus selects them by.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap with the dashboard. Grafana's sidecar finds it by these labels.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# Workers that compact the tables and namespaces that set firn.compact.enabled=true.
compactor:
  enabled: false
  replicas: 1
  # Build docker/compactor.Dockerfile. Its tag and pull settings are those under `image`.
  repository: firn-compactor
  # A Secret whose key `token` is the token of a caller with `write` on those tables.
  tokenSecret: ""
  # More flags of firn-compactor; see docs/compaction.md.
  args: []
  # Such as keys for S3, if the server vends none.
  extraEnv: []
  resources:
    requests:
      cpu: "1"
      memory: 1Gi
    limits:
      memory: 2Gi

# A Job that `helm test` runs.
loadTest:
  enabled: false
  # The arguments of `firn bench`; see docs/load-testing.md.
  args: [hot-append, --writers, 64, --connections, 4, --seconds, 60]
  resources:
    requests:
      cpu: "1"
      memory: 256Mi
    limits:
      memory: 1Gi
