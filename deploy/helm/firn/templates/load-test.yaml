{{- if .Values.loadTest.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "firn.metadata" (list . "-load-test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  # A failed check is a result, which a second try must not hide.
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- include "firn.labels" . | nindent 8 }}
        app.kubernetes.io/component: load-test
    spec:
      {{- include "firn.podBasics" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: bench
          {{- include "firn.containerBasics" (list . .Values.image.repository) | nindent 10 }}
          command: [/usr/bin/firn, bench]
          args:
            {{- range .Values.loadTest.args }}
            - {{ include "firn.text" . | quote }}
            {{- end }}
          env:
            {{- include "firn.clientEnv" . | nindent 12 }}
            {{- if .Values.auth.enabled }}
            - name: FIRN_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ include "firn.accessSecret" . | quote }}
                  key: admin-token
            {{- end }}
          resources:
            {{- toYaml .Values.loadTest.resources | nindent 12 }}
      {{- with include "firn.clientMounts" . | trim }}
          volumeMounts:
            {{- . | nindent 12 }}
      volumes:
        {{- include "firn.clientVolumes" $ | trim | nindent 8 }}
      {{- end }}
{{- end }}
