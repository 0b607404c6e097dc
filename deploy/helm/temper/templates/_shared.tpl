{{- define "temper.labels" -}}
app.kubernetes.io/name: temper
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "temper.host" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "temper.server" -}}
{{ if .Values.tls.secretName }}tls://{{ end }}{{ include "temper.host" . }}:7410
{{- end }}

{{- define "temper.podSecurity" -}}
{{- with .Values.imagePullSecrets -}}
imagePullSecrets: {{ toJson . }}
{{ end -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "temper.container" -}}
image: {{ required "set image to one built from deploy/Dockerfile" .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A worker's pod, without its command, token and GPUs. */}}
{{- define "temper.workerPod" -}}
metadata:
  labels:
    {{- include "temper.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
spec:
  {{- include "temper.podSecurity" . | nindent 2 }}
  automountServiceAccountToken: false
  nodeSelector: {{ toJson .Values.workerPod.nodeSelector }}
  tolerations: {{ toJson .Values.workerPod.tolerations }}
  containers:
    - name: worker
      {{- include "temper.container" . | nindent 6 }}
      resources: {{ toJson .Values.workerPod.resources }}
      env: {{ toJson .Values.workerPod.env }}
      volumeMounts:
        - {name: memory, mountPath: /dev/shm}
        - {name: hub, mountPath: /data/hub}
  volumes:
    # NCCL needs more than a container's 64 MB.
    - {name: memory, emptyDir: {medium: Memory}}
    {{- if .Values.cache.claimName }}
    - {name: hub, persistentVolumeClaim: {claimName: {{ quote .Values.cache.claimName }}}}
    {{- else }}
    - {name: hub, emptyDir: {}}
    {{- end }}
{{- end }}
