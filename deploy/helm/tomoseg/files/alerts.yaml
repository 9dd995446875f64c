# These take tomoseg's targets to be in a scrape job of that name. The chart puts its own in place.
groups:
  - name: tomoseg
    rules:
      - alert: TomosegDown
        expr: absent(tomoseg_ready{job="tomoseg"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No node is ready.
      - alert: TomosegNodeNotReady
        expr: tomoseg_ready{job="tomoseg"} == 0 or up{job="tomoseg"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its log says why."
      - alert: TomosegDatabaseUnreachable
        expr: tomoseg_database_up{job="tomoseg"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the database."
      - alert: TomosegNoWorkers
        expr: |
          max by (namespace, lane) (tomoseg_queue_depth{job="tomoseg"}) > 0
          unless sum by (namespace, lane) (tomoseg_workers{job="tomoseg"}) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Jobs wait in the lane {{ $labels.lane }}, which has no worker.
      - alert: TomosegQueueSlow
        expr: max by (namespace, lane) (tomoseg_queue_oldest_seconds{job="tomoseg"}) > 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A job has waited over an hour in the lane {{ $labels.lane }}.
      - alert: TomosegJobsFailing
        expr: sum by (namespace) (increase(tomoseg_jobs_total{job="tomoseg",outcome="failed"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Jobs have failed through no fault of their input.
      - alert: TomosegWorkersCrashing
        expr: increase(tomoseg_worker_restarts_total{job="tomoseg"}[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing workers. Check its GPU and its memory."
      - alert: TomosegDiskFilling
        expr: |
          min by (namespace) (tomoseg_disk_free_bytes{job="tomoseg"}) < 5 * 2^30
          or predict_linear(min by (namespace) (tomoseg_disk_free_bytes{job="tomoseg"})[6h:5m], 24 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The volume is nearly full, or will be within a day. Enlarge it, or set keep-days.
      - alert: TomosegCertificateExpiring
        expr: min by (namespace) (tomoseg_tls_certificate_expiry_timestamp_seconds{job="tomoseg"}) - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The API's certificate expires within a week.
      - alert: TomosegCallsDenied
        expr: sum by (namespace, cause) (rate(tomoseg_calls_denied_total{job="tomoseg"}[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls keep being denied ({{ $labels.cause }}).
      - alert: TomosegDeliveryLate
        expr: max by (namespace, peer) (tomoseg_pacs_delivery_delay_seconds{job="tomoseg"}) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Results have waited over 15 minutes for the PACS {{ $labels.peer }}.
      - alert: TomosegDeliveryFailed
        expr: max by (namespace, peer) (tomoseg_pacs_deliveries{job="tomoseg",state="failed"}) > 0
        labels: {severity: critical}
        annotations:
          summary: Results never reached the PACS {{ $labels.peer }}. Fetch them before they expire.
