# For `promtool test rules`. All is well for 10 minutes, and then all goes wrong.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="temper"}', values: 1x10 0x30}
      - {series: temper_store_writable, values: 1x10 0x30}
      - {series: temper_weights_writable, values: 1x10 0x30}
      - {series: temper_run_stillest_seconds, values: 800x10 1000x30}
      - {series: temper_idle_with_work_seconds_total, values: 0+6x10 120+60x30}
      - {series: 'temper_queue_oldest_wait_seconds{split="heldout"}', values: 3000x10 4000x30}
      - {series: 'temper_queue_oldest_wait_seconds{split="public"}', values: 9000x40}
      - {series: 'temper_worker_disk_free_bytes{worker="box"}', values: 2e10x10 1e9x30}
      - {series: temper_coordinator_disk_free_bytes, values: 2e10x10 1e9x30}
      - {series: 'temper_workers{state="lost"}', values: 0x10 1x30}
      - {series: 'temper_workers{state="busy"}', values: 4x40}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TemperCoordinatorDown"}', value: 1}
          - {labels: '{alertname="TemperStoreUnwritable"}', value: 1}
          - {labels: '{alertname="TemperWeightsUnwritable"}', value: 1}
          - {labels: '{alertname="TemperRunStalled"}', value: 1}
          - {labels: '{alertname="TemperIdleWithQueue"}', value: 1}
          - {labels: '{alertname="TemperHeldOutBacklog"}', value: 1}
          - {labels: '{alertname="TemperLowDisk"}', value: 2}
          - {labels: '{alertname="TemperWorkerLost"}', value: 1}
    alert_rule_test:
      - alertname: TemperIdleWithQueue
        eval_time: 18m
        exp_alerts: []
      - alertname: TemperLowDisk
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, worker: box}
            exp_annotations: {summary: box has under 10 GB of disk free.}
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The coordinator has under 10 GB of disk free.}
