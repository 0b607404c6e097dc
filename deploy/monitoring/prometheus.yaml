# Scrapes a coordinator on this machine. docs/operations.md says what to change
# for one elsewhere.
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: temper
    sample_limit: 10000
    static_configs:
      - targets: ["127.0.0.1:7411"]
