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
# A Secret whose `token` is HF_TOKEN, for gated and private models. The coordinator
# and every worker get it.
huggingFaceTokenSecret: ""
# A Secret with `ssh-privatekey` and `known_hosts`, with which the coordinator fetches
# a campaign's git repository.
sshSecret: ""

coordinator:
  flags: []
  # More variables, such as HF_ENDPOINT or HTTPS_PROXY.
  env: []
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
  # Such as `nvidia`, where the default runtime gives pods no GPUs.
  runtimeClassName: ""
  # Lets recipes bring their own code. Their sandbox needs what a container usually
  # lacks, so the pod gets its own user namespace, an unmasked /proc, and no seccomp
  # or AppArmor profile. docs/gpus.md says what the cluster must support.
  sandbox: false
  # Your own profiles, such as {type: Localhost, localhostProfile: temper.json}. They
  # apply with or without `sandbox`.
  seccompProfile: {}
  appArmorProfile: {}

monitoring:
  # A Secret whose `token` is a viewer's. With it, and the Prometheus Operator, the
  # coordinator is scraped.
  tokenSecret: ""
  labels: {}
  # A ConfigMap that Grafana's sidecar finds.
  dashboards: false
