{{- if not (or .Values.tls.secretName .Values.insecure) }}
{{- fail "set tls.secretName, or insecure=true if the cluster's network is private" }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "temper.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "temper.labels" . | nindent 4 }}
    app.kubernetes.io/component: coordinator
  ports:
    - {name: grpc, port: 7410}
    - {name: http, port: 7411}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "temper.labels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "temper.labels" . | nindent 6 }}
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        {{- include "temper.labels" . | nindent 8 }}
        app.kubernetes.io/component: coordinator
      annotations:
        checksum/launcher: {{ include (print .Template.BasePath "/launcher.yaml") . | sha256sum }}
    spec:
      {{- include "temper.podSecurity" . | nindent 6 }}
      {{- if .Values.launcher.maxJobs }}
      serviceAccountName: {{ .Release.Name }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      containers:
        - name: coordinator
          {{- include "temper.container" . | nindent 10 }}
          command:
            - temper-coordinator
            - --host=0.0.0.0
            - --http-host=0.0.0.0
            - --weights-budget={{ .Values.coordinator.weightsGigabytes }}
            {{- if .Values.tls.secretName }}
            - --tls-cert=/etc/temper/tls/tls.crt
            - --tls-key=/etc/temper/tls/tls.key
            {{- else }}
            - --insecure
            {{- end }}
            {{- if .Values.launcher.maxJobs }}
            - --launcher=/etc/temper/launcher/launcher.yaml
            {{- end }}
            {{- range .Values.coordinator.flags }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- with .Values.githubTokenSecret }}
            - name: TEMPER_GITHUB_TOKEN
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: token}}
            {{- end }}
            {{- if .Values.sshSecret }}
            - name: GIT_SSH_COMMAND
              value: >-
                ssh -i /etc/temper/ssh/ssh-privatekey -o IdentitiesOnly=yes -o BatchMode=yes
                -o UserKnownHostsFile=/etc/temper/ssh/known_hosts -o StrictHostKeyChecking=yes
            {{- end }}
            {{- range concat (include "temper.env" . | fromJsonArray) (.Values.coordinator.env | default list) }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7410}
            - {name: http, containerPort: 7411}
          # The kubelet's own gRPC probe cannot speak TLS.
          startupProbe: {tcpSocket: {port: grpc}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {exec: {command: [temper, campaign, list]}, timeoutSeconds: 5}
          livenessProbe: {exec: {command: [temper, campaign, list]}, timeoutSeconds: 30, periodSeconds: 60}
          resources: {{ toJson .Values.coordinator.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if .Values.launcher.maxJobs }}
            - {name: launcher, mountPath: /etc/temper/launcher}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/temper/tls}
            {{- end }}
            {{- if .Values.sshSecret }}
            - {name: ssh, mountPath: /etc/temper/ssh}
            {{- end }}
            {{- if .Values.cache.claimName }}
            - {name: hub, mountPath: /data/hub}
            {{- end }}
      volumes:
        {{- if .Values.launcher.maxJobs }}
        - {name: launcher, configMap: {name: {{ .Release.Name }}}}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.sshSecret }}
        # The files are root's, and the coordinator reads them through fsGroup. Naming both
        # keeps the pod from starting, with the reason, if the Secret lacks one.
        - name: ssh
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
            items:
              - {key: ssh-privatekey, path: ssh-privatekey}
              - {key: known_hosts, path: known_hosts}
        {{- end }}
        {{- with .Values.cache.claimName }}
        - {name: hub, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.coordinator.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources: {requests: {storage: {{ .Values.coordinator.storage }}}}
