# Without the Prometheus Operator, what follows "spec:" is a rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: echo
spec:
  groups:
    - name: echo
      rules:
        - alert: EchoDown
          expr: absent(up{job="echo"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No program of Echo answers on its metrics address.

        # A program leaves out a backlog that it cannot measure.
        - alert: EchoCannotReachNATS
          expr: up{job="echo"} == 1 unless on (instance) echo_commands_waiting
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} cannot read the command stream, or has not finished starting."
        - alert: EchoCannotReachRedis
          expr: up{job="echo"} == 1 unless on (instance) echo_backlog_records
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.instance }} cannot read the store, or has not finished starting."

        - alert: EchoIngestStalled
          expr: max(echo_commands_waiting) > 0 unless sum(rate(echo_events_total{type="message.accepted"}[5m])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Commands wait, and no message is accepted. Is ingest running?
        - alert: EchoStageStalled
          expr: max(echo_backlog_records{stage=~"topic|archive"}) > 0 unless sum(rate(echo_events_total{type="record.settled"}[5m])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Records wait, and none settles. Are the topic-worker and the archive-worker running?
        - alert: EchoAgentStalled
          expr: max(echo_backlog_records{stage="agent"}) > 0 unless sum(rate(echo_events_total{type=~"(run|tool)[.].+"}[5m])) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Replies are due, and no run makes progress. Is the agent-worker running?

        - alert: EchoStoreWentBack
          expr: sum(increase(echo_events_total{type="record.reset"}[15m])) > 0
          labels: {severity: critical}
          annotations:
            summary: The store has lost commits, as in a failover. The workers' logs name the records.

        - alert: EchoBacklog
          expr: max by (stage) (echo_backlog_records) > 1000
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} records wait for the stage {{ $labels.stage }}."
        - alert: EchoSlow
          expr: histogram_quantile(0.95, sum by (le) (rate(echo_latency_seconds_bucket{until="settled"}[5m]))) > 10
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: One command in twenty takes over 10 s to settle.
        - alert: EchoStepsFailing
          expr: sum by (stage) (rate(echo_step_failures_total[2m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "Steps of the stage {{ $labels.stage }} keep failing. Its log has the cause."
        - alert: EchoModelFailing
          expr: sum by (purpose) (rate(echo_model_calls_total{outcome="error"}[5m])) / sum by (purpose) (rate(echo_model_calls_total[5m])) > 0.2
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of model calls for {{ $labels.purpose }} fail."
        - alert: EchoRejecting
          expr: sum by (code) (rate(echo_rejections_total{code!="invalid_answer"}[5m])) > 0.1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "Commands are rejected as {{ $labels.code }}. See echoctl rejected."
        - alert: EchoCacheMissing
          expr: >-
            sum by (upstream) (rate(echo_proxy_cache_total{outcome!="hit"}[30m])) / sum by (upstream) (rate(echo_proxy_cache_total[30m])) > 0.2
            and sum by (upstream) (increase(echo_proxy_cache_total{outcome!="hit"}[30m])) >= 10
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The prompt cache of {{ $labels.upstream }} misses {{ $value | humanizePercentage }} of what it should serve. See echoctl show RECORD."
