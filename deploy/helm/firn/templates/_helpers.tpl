{{/* A StatefulSet with a name of over 52 characters cannot make pods. */}}
{{- define "firn.name" -}}
{{- $name := contains "firn" .Release.Name | ternary .Release.Name (print .Release.Name "-firn") -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "firn.labels" -}}
app.kubernetes.io/name: firn
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "firn.serverLabels" -}}
{{ include "firn.labels" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* Takes the context, a suffix for the name and, optionally, more labels. */}}
{{- define "firn.metadata" -}}
{{- $ := first . -}}
name: {{ include "firn.name" $ }}{{ index . 1 }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "firn.labels" $ | nindent 2 }}
  {{- range slice . 2 }}
  {{- with . }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- end }}
{{- end }}

{{- define "firn.replicas" -}}
{{- if kindIs "invalid" .Values.replicas -}}
{{ eq .Values.store.type "rocksdb" | ternary 1 3 }}
{{- else -}}
{{ int .Values.replicas }}
{{- end -}}
{{- end }}

{{- define "firn.accessSecret" -}}
{{ .Values.auth.secret | default (print (include "firn.name" .) "-access") }}
{{- end }}

{{/* What all pods share. */}}
{{- define "firn.podBasics" -}}
# The links to a Service named firn are FIRN_* variables, which is how Firn takes its settings.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes the context, and the image's repository. */}}
{{- define "firn.containerBasics" -}}
{{- $repository := last . -}}
{{- with first . -}}
image: "{{ $repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
{{- end }}
{{- end }}

{{/* Helm reads numbers as floats, and would print a million as 1e+06. */}}
{{- define "firn.text" -}}
{{- if kindIs "string" . }}{{ . }}
{{- else if kindIs "slice" . }}{{ join "," . }}
{{- else }}{{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes a name, a Secret, and the only keys of it that the pod may see. */}}
{{- define "firn.secretVolume" -}}
- name: {{ first . }}
  secret:
    secretName: {{ index . 1 | quote }}
    items:
      {{- range slice . 2 }}
      - key: {{ . }}
        path: {{ . }}
      {{- end }}
{{- end }}

{{/* How a client in the cluster reaches the server: its variables, mounts and volumes. */}}
{{- define "firn.clientEnv" -}}
- name: FIRN_SERVER
  value: {{ include "firn.name" . }}-headless.{{ .Release.Namespace }}.svc:8180
{{- with .Values.tls }}
{{- if and .secret .caKey }}
- name: FIRN_TLS_CA
  value: /etc/firn/ca/{{ .caKey }}
{{- else if .secret }}
- name: FIRN_TLS
  value: "true"
{{- end }}
{{- if .clientSecret }}
- name: FIRN_CLIENT_CERT
  value: /etc/firn/client/tls.crt
- name: FIRN_CLIENT_KEY
  value: /etc/firn/client/tls.key
{{- end }}
{{- end }}
{{- end }}

{{- define "firn.clientMounts" -}}
{{- with .Values.tls }}
{{- if and .secret .caKey }}
- name: ca
  mountPath: /etc/firn/ca
{{- end }}
{{- if .clientSecret }}
- name: client
  mountPath: /etc/firn/client
{{- end }}
{{- end }}
{{- end }}

{{- define "firn.clientVolumes" -}}
{{- with .Values.tls }}
{{- if and .secret .caKey }}
{{ include "firn.secretVolume" (list "ca" .secret .caKey) }}
{{- end }}
{{- with .clientSecret }}
{{ include "firn.secretVolume" (list "client" . "tls.crt" "tls.key") }}
{{- end }}
{{- end }}
{{- end }}
