# Sample alert rules. Every API replica reports the same numbers, so each rule takes the largest.
groups:
  - name: steadybeat
    rules:
      - alert: SteadybeatUnreachable
        expr: absent(steadybeat_schedulers)
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "No metrics: the API or the database is down, or the token has expired."}
      - alert: SteadybeatNoScheduler
        expr: max(steadybeat_scheduler_silence_seconds) > 30
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No scheduler is working, so nothing fires and Steadybeat sends no alerts."}
      - alert: SteadybeatFiringBehind
        expr: max(steadybeat_fire_lag_seconds) > 30
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Jobs fire late."}
      - alert: SteadybeatQueueWithoutWorker
        expr: max by (queue) (steadybeat_queue_workers) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Runs wait on queue {{ $labels.queue }}, which no worker serves."}
      - alert: SteadybeatQueueSlow
        expr: max by (queue) (steadybeat_queue_wait_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Runs wait over five minutes on queue {{ $labels.queue }}."}
      - alert: SteadybeatRunsFailing
        expr: max by (kind) (increase(steadybeat_events_total{kind=~"run_failed|run_lost"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Runs have failed or were lost. See `steadybeat dead-letters`."}
      - alert: SteadybeatJobBroken
        expr: max(steadybeat_jobs{state="broken"}) > 0
        labels: {severity: warning}
        annotations: {summary: "A job cannot be read. See `steadybeat jobs --state broken`."}
      - alert: SteadybeatAlertsUndelivered
        expr: max(steadybeat_alert_receivers_failing) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "An alert receiver is failing. See `steadybeat doctor`."}
