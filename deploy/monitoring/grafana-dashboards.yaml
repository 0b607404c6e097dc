apiVersion: 1
providers:
  - name: temper
    folder: Temper
    type: file
    options:
      path: /etc/temper/dashboards
