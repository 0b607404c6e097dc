# Built from deploy/Dockerfile and pushed where the cluster can pull it. Required.
image: ""
imagePullSecrets: []

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes them, for the
  # name RELEASE.NAMESPACE.svc.
  secretName: ""
# Without TLS, tokens and secret seeds cross the cluster's network in the clear.
insecure: false

# A Secret whose `token` posts results to GitHub.
githubTokenSecret: ""

coordinator:
  flags: []
  storage: 500Gi
  storageClass: ""
  # Of that storage, for the weights of public runs.
  weightsGigabytes: 400
  resources:
    requests: {cpu: 500m, memory: 2Gi}

# A ReadWriteMany claim for the model cache, which every pod mounts. Without one,
# each job downloads the model again.
cache:
  claimName: ""

# Jobs, started when runs wait. 0 for none.
launcher:
  maxJobs: 4
  gpus: 1
  # A Kueue LocalQueue.
  queue: ""

# Standing workers.
workers:
  replicas: 0
  gpus: 1
  # A Secret whose `token` is from `temper token create NAME --role heldout-worker`.
  tokenSecret: ""

# For the pods of both.
workerPod:
  resources: {}
  nodeSelector: {}
  tolerations: []
  env: []

monitoring:
  # A Secret whose `token` is a viewer's. With it, and the Prometheus Operator, the
  # coordinator is scraped.
  tokenSecret: ""
  labels: {}
  # A ConfigMap that Grafana's sidecar finds.
  dashboards: false
