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

{{/* The variables that every pod gets, as a JSON list. */}}
{{- define "temper.env" -}}
{{- $env := list }}
{{- with .Values.huggingFaceTokenSecret }}
{{- $env = append $env (dict "name" "HF_TOKEN" "valueFrom" (dict "secretKeyRef" (dict "name" . "key" "token"))) }}
{{- end }}
{{- toJson $env }}
{{- end }}

{{/* A worker's pod, without its command, token and GPUs. */}}
{{- define "temper.workerPod" -}}
{{- $values := .Values.workerPod -}}
{{- $spec := include "temper.podSecurity" . | fromYaml -}}
{{- $container := include "temper.container" . | fromYaml -}}
{{- if $values.sandbox -}}
{{- /* The usual profiles forbid new namespaces and mounts. The kernel mounts no new /proc
while parts of the old one are masked, and Kubernetes unmasks them only in a user namespace. */ -}}
{{- $_ := set $spec "hostUsers" false -}}
{{- $_ := set $spec.securityContext "seccompProfile" (dict "type" "Unconfined") -}}
{{- $_ := set $spec.securityContext "appArmorProfile" (dict "type" "Unconfined") -}}
{{- $_ := set $container.securityContext "procMount" "Unmasked" -}}
{{- end -}}
{{- range $key := list "seccompProfile" "appArmorProfile" -}}
{{- with get $values $key }}{{ $_ := set $spec.securityContext $key . }}{{ end -}}
{{- end -}}
{{- with $values.runtimeClassName }}{{ $_ := set $spec "runtimeClassName" . }}{{ end -}}
metadata:
  labels:
    {{- include "temper.labels" . | nindent 4 }}
    app.kubernetes.io/component: worker
spec:
  {{- toYaml $spec | nindent 2 }}
  automountServiceAccountToken: false
  nodeSelector: {{ toJson $values.nodeSelector }}
  tolerations: {{ toJson $values.tolerations }}
  containers:
    - name: worker
      {{- toYaml $container | nindent 6 }}
      resources: {{ toJson $values.resources }}
      env: {{ concat (include "temper.env" . | fromJsonArray) ($values.env | default list) | default list | toJson }}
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
