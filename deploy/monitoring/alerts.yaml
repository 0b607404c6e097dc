groups:
  - name: temper
    rules:
      - alert: TemperCoordinatorDown
        expr: up{job="temper"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The coordinator does not answer. Workers keep their results until it does.

      - alert: TemperStoreUnwritable
        expr: temper_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The coordinator cannot write its store, and accepts nothing until it can.

      - alert: TemperWeightsUnwritable
        expr: temper_weights_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The coordinator cannot store weights. Workers hold theirs, and their devices, until it can.

      # A worker kills a training step at 10 minutes, and another stage at 100.
      - alert: TemperRunStalled
        expr: temper_run_stillest_seconds > 900
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A run has shown no progress for 15 minutes. See `temper queue`.

      - alert: TemperIdleWithQueue
        expr: rate(temper_idle_with_work_seconds_total[2m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Workers stand idle while runs wait. `temper queue` says why.

      - alert: TemperHeldOutBacklog
        expr: temper_queue_oldest_wait_seconds{split="heldout"} > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A held-out run has waited for an hour. Is a held-out worker connected?

      - alert: TemperLowDisk
        expr: temper_worker_disk_free_bytes < 10e9 or temper_coordinator_disk_free_bytes < 10e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ or $labels.worker "The coordinator" }} has under 10 GB of disk free.'

      - alert: TemperWorkerLost
        expr: temper_workers{state="lost"} > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A worker has gone silent. `temper workers` says which.
