{{- define "firn.config" -}}
{{- with .Values -}}
grpc-listen = 0.0.0.0:8180
http-listen = 0.0.0.0:8181
data-dir = /var/lib/firn
{{- if or .warehouse.url .warehouse.claim }}
warehouse = {{ .warehouse.url | default .warehouse.mountPath }}
{{- end }}
{{- if .auth.enabled }}
access-file = /etc/firn/access/access.ini
{{- else if not .tls.clientCaSecret }}
insecure = true
{{- end }}
{{- if .tls.secret }}
tls-cert = /etc/firn/tls/tls.crt
tls-key = /etc/firn/tls/tls.key
{{- end }}
{{- if .tls.clientCaSecret }}
tls-client-ca = /etc/firn/client-ca/ca.crt
{{- end }}
{{- range $key, $value := .config }}
{{- if not (kindIs "invalid" $value) }}
{{- with include "firn.text" $value }}
{{ $key }} = "{{ . }}"
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the values under `tls`, and a path. */}}
{{- define "firn.probe" -}}
{{- $tls := first . -}}
{{- if $tls.clientCaSecret -}}
tcpSocket:
  port: http
{{- else -}}
httpGet:
  path: {{ last . }}
  port: http
  scheme: {{ if $tls.secret }}HTTPS{{ else }}HTTP{{ end }}
{{- end }}
timeoutSeconds: 3
{{- end }}

{{- define "firn.pod" -}}
{{- $replicated := eq .Values.store.type "postgresql" -}}
{{- with .Values -}}
metadata:
  labels:
    {{- include "firn.serverLabels" $ | nindent 4 }}
    {{- with .podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    # The server reads its config only as it starts.
    checksum/config: {{ include "firn.config" $ | sha256sum | quote }}
    {{- with .podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- include "firn.podBasics" $ | nindent 2 }}
  serviceAccountName: {{ include "firn.name" $ }}
  terminationGracePeriodSeconds: {{ int .terminationGracePeriodSeconds }}
  {{- range $key, $value := pick . "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- if $value }}{{ dict $key $value | toYaml | nindent 2 }}{{ end }}
  {{- end }}
  {{- if $replicated }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "firn.serverLabels" $ | nindent 10 }}
    {{- end }}
  {{- end }}
  containers:
    - name: server
      {{- include "firn.containerBasics" (list $ .image.repository) | nindent 6 }}
      env:
        # Not a flag, so that `kubectl exec POD -- firn-server restore` has the same settings.
        - name: FIRN_CONFIG
          value: /etc/firn/config/firn.conf
        {{- if $replicated }}
        - name: FIRN_STORE
          valueFrom:
            secretKeyRef:
              name: {{ quote .store.postgresql.secret }}
              key: {{ quote .store.postgresql.key }}
        {{- end }}
        {{- with .extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .warehouse.credentialsSecret }}
      envFrom:
        - secretRef:
            name: {{ quote . }}
      {{- end }}
      ports:
        - name: grpc
          containerPort: 8180
        - name: http
          containerPort: 8181
      {{- if .store.rocksdb.maintenance }}
      command: [sh, -c, "trap 'kill $!; exit 0' TERM; sleep infinity & wait"]
      {{- else }}
      # Five minutes, as RocksDB replays its log before the port opens.
      startupProbe:
        {{- include "firn.probe" (list .tls "/healthz") | nindent 8 }}
        periodSeconds: 2
        failureThreshold: 150
      livenessProbe:
        {{- include "firn.probe" (list .tls "/healthz") | nindent 8 }}
        periodSeconds: 10
        failureThreshold: 6
      {{- end }}
      # Not /readyz: file commits go on while the warehouse is down.
      readinessProbe:
        {{- include "firn.probe" (list .tls "/readyz/commits") | nindent 8 }}
        periodSeconds: 5
        failureThreshold: 2
      {{- if $replicated }}
      # Keeps serving until the Services have stopped sending new connections here.
      lifecycle:
        preStop:
          exec:
            command: [sleep, "5"]
      {{- end }}
      resources:
        {{- toYaml .resources | nindent 8 }}
      volumeMounts:
        - name: data
          mountPath: /var/lib/firn
        - name: config
          mountPath: /etc/firn/config
        {{- if .auth.enabled }}
        - name: access
          mountPath: /etc/firn/access
        {{- end }}
        {{- if .tls.secret }}
        - name: tls
          mountPath: /etc/firn/tls
        {{- end }}
        {{- if .tls.clientCaSecret }}
        - name: client-ca
          mountPath: /etc/firn/client-ca
        {{- end }}
        {{- if .warehouse.claim }}
        - name: warehouse
          mountPath: {{ .warehouse.mountPath }}
        {{- end }}
        {{- with .extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    {{- if $replicated }}
    - name: data
      emptyDir: {}
    {{- end }}
    - name: config
      configMap:
        name: {{ include "firn.name" $ }}
    {{- if .auth.enabled }}
    {{- include "firn.secretVolume" (list "access" (include "firn.accessSecret" $) "access.ini") | nindent 4 }}
    {{- end }}
    {{- with .tls.secret }}
    {{- include "firn.secretVolume" (list "tls" . "tls.crt" "tls.key") | nindent 4 }}
    {{- end }}
    {{- with .tls.clientCaSecret }}
    {{- include "firn.secretVolume" (list "client-ca" . "ca.crt") | nindent 4 }}
    {{- end }}
    {{- with .warehouse.claim }}
    - name: warehouse
      persistentVolumeClaim:
        claimName: {{ quote . }}
    {{- end }}
    {{- with .extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
{{- end }}
