{{- if .Values.monitoring.dashboards }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboards
  labels:
    {{- include "temper.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data: {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
{{- if and .Values.monitoring.tokenSecret (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels: {{- merge (include "temper.labels" . | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "temper.labels" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: {{ quote .Values.monitoring.tokenSecret }}, key: token}
      {{- with .Values.tls.secretName }}
      scheme: https
      tlsConfig:
        serverName: {{ include "temper.host" $ }}
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
      {{- end }}
{{- end }}
