{{- if .Values.launcher.maxJobs }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "temper.labels" . | nindent 4 }}
data:
  launcher.yaml: |
    scheduler: kubernetes
    max_jobs: {{ .Values.launcher.maxJobs }}
    gpus: {{ .Values.launcher.gpus }}
    server: {{ include "temper.server" . }}
    {{- if .Values.tls.secretName }}
    ca: /etc/temper/tls/ca.crt
    {{- end }}
    kubernetes:
      queue: {{ quote .Values.launcher.queue }}
      template: {{- include "temper.workerPod" . | nindent 8 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "temper.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "temper.labels" . | nindent 4 }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, list, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete]}
  # To say why a job waits.
  - {apiGroups: [""], resources: [pods, events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "temper.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
{{- end }}
