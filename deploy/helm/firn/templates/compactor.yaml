{{- with .Values.compactor }}
{{- if .enabled }}
{{- $labels := print (include "firn.labels" $) "\napp.kubernetes.io/component: compactor" }}
{{- $warehouse := $.Values.warehouse }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "firn.metadata" (list $ "-compactor") | nindent 2 }}
spec:
  replicas: {{ int .replicas }}
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  template:
    metadata:
      labels:
        {{- $labels | nindent 8 }}
    spec:
      {{- include "firn.podBasics" $ | nindent 6 }}
      containers:
        - name: compactor
          {{- include "firn.containerBasics" (list $ .repository) | nindent 10 }}
          args:
            - --metrics-listen=0.0.0.0:8182
            {{- if .tokenSecret }}
            - --token-file=/etc/firn/token/token
            {{- end }}
            {{- range .args }}
            - {{ include "firn.text" . | quote }}
            {{- end }}
          env:
            {{- include "firn.clientEnv" $ | nindent 12 }}
            {{- with .extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - name: metrics
              containerPort: 8182
          resources:
            {{- toYaml .resources | nindent 12 }}
          volumeMounts:
            # A sort spills here.
            - name: scratch
              mountPath: /tmp
            {{- if .tokenSecret }}
            - name: token
              mountPath: /etc/firn/token
            {{- end }}
            {{- if $warehouse.claim }}
            - name: warehouse
              mountPath: {{ $warehouse.mountPath }}
            {{- end }}
            {{- with include "firn.clientMounts" $ | trim }}{{ . | nindent 12 }}{{ end }}
      volumes:
        - name: scratch
          emptyDir: {}
        {{- with .tokenSecret }}
        {{- include "firn.secretVolume" (list "token" . "token") | nindent 8 }}
        {{- end }}
        {{- with $warehouse.claim }}
        - name: warehouse
          persistentVolumeClaim:
            claimName: {{ quote . }}
        {{- end }}
        {{- with include "firn.clientVolumes" $ | trim }}{{ . | nindent 8 }}{{ end }}
{{- with $.Values.monitoring.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "firn.metadata" (list $ "-compactor" (dict "app.kubernetes.io/component" "compactor")) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- $labels | nindent 4 }}
  ports:
    - name: metrics
      port: 8182
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "firn.metadata" (list $ "-compactor" .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- $labels | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .interval }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
