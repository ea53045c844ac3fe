apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: echo
spec:
  # Makes job="echo", which the alerts look for.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/name: echo}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
