apiVersion: 1
datasources:
  - name: Temper's Prometheus
    uid: temper-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      timeInterval: 10s
