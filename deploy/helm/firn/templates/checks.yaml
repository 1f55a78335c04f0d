{{- /* Refuses what would lose data, ignore a setting, or never start. Renders nothing. */ -}}
{{- $replicas := include "firn.replicas" . | int }}
{{- with .Values }}

{{- if eq .store.type "rocksdb" }}
  {{- if gt $replicas 1 }}
    {{- fail "on RocksDB each replica would have a catalog of its own: set replicas to 1, or store.type to postgresql" }}
  {{- end }}
  {{- if .store.postgresql.secret }}
    {{- fail "store.postgresql.secret needs store.type=postgresql" }}
  {{- end }}
{{- else }}
  {{- if not .store.postgresql.secret }}
    {{- fail "set store.postgresql.secret to a Secret that holds the database's URL" }}
  {{- end }}
  {{- if not (or .warehouse.url .warehouse.claim) }}
    {{- fail "replicas on PostgreSQL need a warehouse that they share and that outlives them: set warehouse.url or warehouse.claim" }}
  {{- end }}
  {{- if .store.rocksdb.maintenance }}
    {{- fail "store.rocksdb.maintenance would not stop servers on PostgreSQL: set replicas to 0" }}
  {{- end }}
{{- end }}

{{- if and .warehouse.url .warehouse.claim }}
  {{- fail "set only one of warehouse.url and warehouse.claim" }}
{{- end }}

{{- if and (not .auth.enabled) (or .auth.secret .auth.access) }}
  {{- fail "auth.secret and auth.access would be ignored, as auth.enabled is false" }}
{{- end }}
{{- if and .auth.secret .auth.access }}
  {{- fail "auth.access would be ignored: put its sections in the access.ini of auth.secret" }}
{{- end }}

{{- if and .tls.clientCaSecret (not .tls.secret) }}
  {{- fail "tls.clientCaSecret needs tls.secret" }}
{{- end }}
{{- if and .tls.clientSecret (not .tls.clientCaSecret) }}
  {{- fail "tls.clientSecret needs tls.clientCaSecret, or the server asks for no certificate" }}
{{- end }}
{{- if and .tls.clientCaSecret (not .tls.clientSecret) (or .loadTest.enabled .compactor.enabled .monitoring.serviceMonitor.enabled) }}
  {{- fail "with tls.clientCaSecret, the load test, the compactor and Prometheus need a certificate: set tls.clientSecret" }}
{{- end }}

{{- if .compactor.enabled }}
  {{- if not (or .warehouse.url .warehouse.claim) }}
    {{- fail "the compactor cannot reach tables on the server's own volume: set warehouse.url or warehouse.claim" }}
  {{- end }}
  {{- if and .auth.enabled (not .compactor.tokenSecret) }}
    {{- fail "set compactor.tokenSecret to a Secret that holds the compactor's token" }}
  {{- end }}
{{- end }}

{{- $instead := dict "store" "store" "data-dir" "store" "warehouse" "warehouse"
      "grpc-listen" "service" "http-listen" "service" "access-file" "auth" "insecure" "auth"
      "tls-cert" "tls" "tls-key" "tls" "tls-client-ca" "tls" }}
{{- range $key, $_ := .config }}
  {{- with get $instead $key }}
    {{- fail (printf "the chart sets config.%s itself: use the values under `%s`" $key .) }}
  {{- end }}
{{- end }}

{{- end }}
