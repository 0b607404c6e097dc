# Prometheus and Grafana beside a coordinator on this machine:
#
#   docker compose -f deploy/monitoring/compose.yaml up
#
# Both share the host's network, to reach the coordinator's loopback port, and
# listen on loopback only. Grafana is at http://127.0.0.1:3000, read-only.
name: temper-monitoring

services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    restart: unless-stopped
    command:
      - --config.file=/etc/temper/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus.yaml:/etc/temper/prometheus.yaml:ro
      - ./alerts.yaml:/etc/temper/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:11.6.0
    network_mode: host
    restart: unless-stopped
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/temper/dashboards/leaderboard.json
    volumes:
      - ./grafana-datasource.yaml:/etc/grafana/provisioning/datasources/temper.yaml:ro
      - ./grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/temper.yaml:ro
      - ../../dashboards:/etc/temper/dashboards:ro

volumes:
  prometheus:
