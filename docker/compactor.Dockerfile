# From the root of the checkout: docker build -f docker/compactor.Dockerfile -t firn-compactor:0.1.0 .
ARG BASE=debian:12-slim

FROM $BASE
RUN groupadd --gid 10001 firn && \
    useradd --uid 10001 --gid firn --home-dir /tmp --shell /usr/sbin/nologin firn && \
    apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates python3-venv && \
    apt-get clean && rm -rf /var/lib/apt/lists/*
COPY proto /src/proto
COPY client/python /src/client/python
RUN python3 -m venv /opt/firn && \
    /opt/firn/bin/pip install --no-cache-dir /src/client/python && \
    rm -r /src

USER 10001:10001
ENTRYPOINT ["/opt/firn/bin/firn-compactor"]
