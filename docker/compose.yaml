# Firn on PostgreSQL and S3, to try on one machine. It has no authentication and its passwords are
# here to read, so every port is published on loopback only. See docs/install.md.
name: firn

services:
  firn:
    image: firn:0.1.0
    build:
      context: ..
      dockerfile: docker/Dockerfile
    pull_policy: build
    environment:
      FIRN_INSECURE: "true"
      FIRN_STORE: postgresql://firn:firn-password@postgres:5432/firn
      FIRN_WAREHOUSE: s3://lake/warehouse
      FIRN_S3_ENDPOINT: http://s3:9000
      # Engines on the host are told this address, and get keys for one table at a time.
      FIRN_S3_PUBLIC_ENDPOINT: http://127.0.0.1:9000
      FIRN_S3_ROLE_ARN: arn:aws:iam::000000000000:role/firn
      FIRN_S3_REGION: us-east-1
      AWS_ACCESS_KEY_ID: &s3-user firn
      AWS_SECRET_ACCESS_KEY: &s3-password firn-password
    ports:
      - 127.0.0.1:8180:8180
      - 127.0.0.1:8181:8181
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }
    healthcheck:
      test: [CMD, firn, namespace, list]
      <<: &often { interval: 3s, timeout: 3s, retries: 20 }
    # It publishes what is waiting before it stops.
    stop_grace_period: 1m

  # Compacts the tables and namespaces that set firn.compact.enabled=true.
  compactor:
    image: firn-compactor:0.1.0
    build:
      context: ..
      dockerfile: docker/compactor.Dockerfile
    pull_policy: build
    # The address that the server gives to engines is the host's.
    command: [--server, "firn:8180", --storage, "s3.endpoint=http://s3:9000"]
    depends_on:
      firn: { condition: service_healthy }

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: firn
      POSTGRES_PASSWORD: firn-password
      POSTGRES_DB: firn
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, firn]
      <<: *often

  s3:
    image: ${MINIO_IMAGE:?must name an image of MinIO; see docs/install.md}
    # A folder is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/lake && exec minio server /data --address 0.0.0.0:9000"]
    environment:
      MINIO_ROOT_USER: *s3-user
      MINIO_ROOT_PASSWORD: *s3-password
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports:
      - 127.0.0.1:9000:9000
    volumes:
      - s3:/data
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]
      <<: *often

volumes:
  postgres:
  s3:
