# Cases for `promtool test rules`. Each lists every alert that fires after 20 minutes.
rule_files: [rules.yaml]
tests:
  - name: busy and healthy
    interval: 1m
    input_series:
      - {series: 'up{job="echo",instance="a"}', values: 1x20}
      - {series: 'echo_commands_waiting{instance="a"}', values: 40x20}
      - {series: 'echo_backlog_records{instance="a",stage="topic"}', values: 600x20}
      - {series: 'echo_backlog_records{instance="b",stage="topic"}', values: 600x20}
      - {series: 'echo_backlog_records{instance="a",stage="agent"}', values: 5x20}
      - {series: 'echo_events_total{type="message.accepted"}', values: 0+100x20}
      - {series: 'echo_events_total{type="record.settled"}', values: 0+100x20}
      - {series: 'echo_events_total{type="run.finished"}', values: 0+10x20}
      - {series: 'echo_step_failures_total{stage="topic"}', values: 0x10 3x10}
      - {series: 'echo_model_calls_total{purpose="agent",outcome="ok"}', values: 0+100x20}
      - {series: 'echo_model_calls_total{purpose="agent",outcome="error"}', values: 0+5x20}
      - {series: 'echo_rejections_total{code="invalid_answer"}', values: 0+60x20}
      - {series: 'echo_proxy_cache_total{upstream="openai",outcome="hit"}', values: 0+90x20}
      - {series: 'echo_proxy_cache_total{upstream="openai",outcome="miss"}', values: 0+10x20}
      - {series: 'echo_proxy_cache_total{upstream="quiet",outcome="miss"}', values: 0x2 2x18}
      - {series: 'echo_latency_seconds_bucket{until="settled",le="0.512"}', values: 0+100x20}
      - {series: 'echo_latency_seconds_bucket{until="settled",le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: []}

  - name: nothing runs
    interval: 1m
    input_series:
      - {series: 'up{job="echo",instance="a"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="EchoDown"}', value: 1}]

  - name: one program has lost NATS, and two Redis
    interval: 1m
    input_series:
      - {series: 'up{job="echo",instance="a"}', values: 1x20}
      - {series: 'up{job="echo",instance="b"}', values: 1x20}
      - {series: 'echo_commands_waiting{instance="a"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EchoCannotReachNATS"}', value: 1}
          - {labels: '{alertname="EchoCannotReachRedis"}', value: 2}

  - name: only the gateway runs, so no counter exists
    interval: 1m
    input_series:
      - {series: 'up{job="echo",instance="a"}', values: 1x20}
      - {series: 'echo_commands_waiting{instance="a"}', values: 1x20}
      - {series: 'echo_backlog_records{instance="a",stage="archive"}', values: 1x20}
      - {series: 'echo_backlog_records{instance="a",stage="agent"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EchoIngestStalled"}', value: 1}
          - {labels: '{alertname="EchoStageStalled"}', value: 1}
          - {labels: '{alertname="EchoAgentStalled"}', value: 1}

  - name: working, but badly
    interval: 1m
    input_series:
      - {series: 'up{job="echo",instance="a"}', values: 1x20}
      - {series: 'echo_commands_waiting{instance="a"}', values: 0x20}
      - {series: 'echo_backlog_records{instance="a",stage="topic"}', values: 2000x20}
      - {series: 'echo_events_total{type="record.settled"}', values: 0+100x20}
      - {series: 'echo_step_failures_total{stage="topic"}', values: 0+3x20}
      - {series: 'echo_events_total{type="record.reset"}', values: 0x15 1x5}
      - {series: 'echo_model_calls_total{purpose="agent",outcome="ok"}', values: 0+10x20}
      - {series: 'echo_model_calls_total{purpose="agent",outcome="error"}', values: 0+5x20}
      - {series: 'echo_rejections_total{code="bad_json"}', values: 0+60x20}
      - {series: 'echo_proxy_cache_total{upstream="openai",outcome="hit"}', values: 0+70x20}
      - {series: 'echo_proxy_cache_total{upstream="openai",outcome="miss"}', values: 0+15x20}
      - {series: 'echo_proxy_cache_total{upstream="openai",outcome="setup_changed"}', values: 0+15x20}
      - {series: 'echo_latency_seconds_bucket{until="settled",le="16.384"}', values: 0+10x20}
      - {series: 'echo_latency_seconds_bucket{until="settled",le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="EchoBacklog"}', value: 1}
          - {labels: '{alertname="EchoStoreWentBack"}', value: 1}
          - {labels: '{alertname="EchoSlow"}', value: 1}
          - {labels: '{alertname="EchoStepsFailing"}', value: 1}
          - {labels: '{alertname="EchoModelFailing"}', value: 1}
          - {labels: '{alertname="EchoRejecting"}', value: 1}
          - {labels: '{alertname="EchoCacheMissing"}', value: 1}
