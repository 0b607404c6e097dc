{{- if .Values.workers.replicas }}
{{- $pod := include "temper.workerPod" . | fromYaml }}
{{- $_ := set $pod.metadata.labels "app.kubernetes.io/component" "standing-worker" }}
{{- /* On SIGTERM it finishes its runs first. */}}
{{- $_ := set $pod.spec "terminationGracePeriodSeconds" 7200 }}
{{- $worker := first $pod.spec.containers }}
{{- $_ := set $worker "command" (list "temper-worker") }}
{{- $secret := required "standing workers need workers.tokenSecret" .Values.workers.tokenSecret }}
{{- $env := list
      (dict "name" "TEMPER_SERVER" "value" (include "temper.server" .))
      (dict "name" "TEMPER_TOKEN" "valueFrom" (dict "secretKeyRef" (dict "name" $secret "key" "token"))) }}
{{- with .Values.tls.secretName }}
{{- $env = append $env (dict "name" "TEMPER_CA" "value" "/etc/temper/ca.crt") }}
{{- $only := list (dict "key" "ca.crt" "path" "ca.crt") }}
{{- $_ := set $pod.spec "volumes" (append $pod.spec.volumes (dict "name" "ca" "secret" (dict "secretName" . "items" $only))) }}
{{- $_ := set $worker "volumeMounts" (append $worker.volumeMounts (dict "name" "ca" "mountPath" "/etc/temper")) }}
{{- end }}
{{- $_ := set $worker "env" (concat $worker.env $env) }}
{{- with .Values.workers.gpus }}
{{- $_ := set $worker "resources" (merge $worker.resources (dict "limits" (dict "nvidia.com/gpu" .))) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-workers
  labels: {{- include "temper.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.workers.replicas }}
  # An old pod must stop first, since a new one may need its GPUs. The default, a quarter
  # of the pods rounded down, stops none of up to three.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: {{ div .Values.workers.replicas 4 | max 1 }}
  selector:
    matchLabels: {{ toJson $pod.metadata.labels }}
  template: {{- toYaml $pod | nindent 4 }}
{{- end }}
