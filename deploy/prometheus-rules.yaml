# Alerts for gateways that are scraped under the job name trimset. Each is a query and a limit.
groups:
  - name: trimset
    rules:
      - alert: TrimsetDown
        expr: up{job="trimset"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: TrimsetRecordsLost
        expr: sum by (instance, fate) (increase(trimset_records_total{fate=~"dropped|corrupt|refused"}[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.fate }} records, which did not reach the database."
      - alert: TrimsetCriticalAlert
        expr: max(trimset_open_alerts{severity="critical"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "Critical alerts are open: {{ $value }}. `trimset alerts list` shows a project's."
      - alert: TrimsetDatabaseDown
        expr: trimset_database_up == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot reach ClickHouse. It relays from its snapshot, and its spool is filling."
      - alert: TrimsetPolicySuspended
        expr: max(trimset_suspended_policies) > 0
        labels: { severity: warning }
        annotations:
          summary: "Active policies have lost their guarantee: {{ $value }}."
      - alert: TrimsetSpoolBehind
        expr: trimset_spool_age_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Decisions on {{ $labels.instance }} have waited {{ $value | humanizeDuration }} for the database."
      - alert: TrimsetChecksLate
        expr: max(trimset_last_check_age_seconds) > 10800
        labels: { severity: warning }
        annotations:
          summary: "The hourly drift checks last ended {{ $value | humanizeDuration }} ago, so a broken guarantee may go unnoticed."
      - alert: TrimsetJobsStopped
        expr: min(trimset_last_job_age_seconds) > 600
        labels: { severity: warning }
        annotations:
          summary: "No scheduled work has ended for {{ $value | humanizeDuration }}. Some gateway needs the jobs role."
      - alert: TrimsetJobStuck
        expr: min(trimset_unfinished_job_age_seconds) > 7200
        labels: { severity: warning }
        annotations:
          summary: "A job has been queued or running for {{ $value | humanizeDuration }}."
      - alert: TrimsetUpstreamErrors
        expr: sum(rate(trimset_upstream_errors_total[5m])) / sum(rate(trimset_requests_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The models answer {{ $value | humanizePercentage }} of calls with an error."
      - alert: TrimsetErrors
        expr: sum by (code) (rate(trimset_errors_total[5m])) / scalar(sum(rate(trimset_requests_total[5m]))) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The gateways answer {{ $value | humanizePercentage }} of calls with {{ $labels.code }}."
      - alert: TrimsetSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(trimset_added_duration_seconds_bucket[5m]))) > 0.025
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} adds {{ $value | humanizeDuration }} to one call in a hundred."
      - alert: TrimsetFileDescriptors
        expr: process_open_fds{job="trimset"} / process_max_fds{job="trimset"} > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors."
