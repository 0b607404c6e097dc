# temper up --workers 0 --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem --launcher launcher.yaml
# Run it on a login node. /shared stands for a disk that every node mounts.
scheduler: slurm
max_jobs: 4
gpus: 4
ca: /shared/temper/cert.pem
environment:
  HF_HOME: /shared/temper/hub   # filled by `temper fetch`
  HF_HUB_OFFLINE: 1
  TEMPER_CACHE: /shared/temper/cache
slurm:
  partition: gpu
  account: my-lab
  time: 12h
  cpus: 32
  memory: 256G
  directives: [--qos=normal]
  folder: /shared/temper/jobs
