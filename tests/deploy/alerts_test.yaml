# For `promtool test rules`. Each check lists all alerts that are firing.
rule_files: [../../deploy/helm/tomoseg/files/alerts.yaml]
tests:
  - name: busy and healthy, with refused inputs and a node that is slow to start
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="b"}'
        values: 0x10 1x110
      - series: 'tomoseg_database_up{job="tomoseg",namespace="lab"}'
        values: 1x120
      - series: 'tomoseg_queue_depth{job="tomoseg",namespace="lab",lane="cpu"}'
        values: 40x120
      - series: 'tomoseg_workers{job="tomoseg",namespace="lab",instance="a",lane="cpu"}'
        values: 0x120
      - series: 'tomoseg_workers{job="tomoseg",namespace="lab",instance="b",lane="cpu"}'
        values: 1x120
      - series: 'tomoseg_queue_depth{job="tomoseg",namespace="lab",lane="cuda"}'
        values: 0x120
      - series: 'tomoseg_queue_oldest_seconds{job="tomoseg",namespace="lab",lane="cpu"}'
        values: 600x120
      - series: 'tomoseg_jobs_total{job="tomoseg",namespace="lab",outcome="refused"}'
        values: 0+1x120
      - series: 'tomoseg_jobs_total{job="tomoseg",namespace="lab",outcome="failed"}'
        values: 7x120
      - series: 'tomoseg_worker_restarts_total{job="tomoseg",namespace="lab"}'
        values: 0x100 1x20
      - series: 'tomoseg_disk_free_bytes{job="tomoseg",namespace="lab"}'
        values: 100000000000-1000000x120
      - series: 'tomoseg_tls_certificate_expiry_timestamp_seconds{job="tomoseg",namespace="lab"}'
        values: 2000000x120
      - series: 'tomoseg_calls_denied_total{job="tomoseg",namespace="lab",cause="unauthenticated"}'
        values: 0+1x120
      - series: 'tomoseg_pacs_delivery_delay_seconds{job="tomoseg",namespace="lab",peer="main"}'
        values: 60x120
      - series: 'tomoseg_pacs_deliveries{job="tomoseg",namespace="lab",peer="main",state="pending"}'
        values: 3x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 110m
        exp_samples: []

  - name: no node is scraped
    interval: 1m
    input_series:
      - series: 'up{job="tomoseg",namespace="lab",instance="a"}'
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TomosegDown"}', value: 1}
          - {labels: '{alertname="TomosegNodeNotReady"}', value: 1}

  - name: the database is away
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 0x30
      - series: 'tomoseg_database_up{job="tomoseg",namespace="lab",instance="a"}'
        values: 0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TomosegDatabaseUnreachable"}', value: 1}
          - {labels: '{alertname="TomosegDown"}', value: 1}

  - name: a pool does not come back from zero
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_queue_depth{job="tomoseg",namespace="lab",lane="cuda"}'
        values: 1x120
      - series: 'tomoseg_workers{job="tomoseg",namespace="lab",lane="cpu"}'
        values: 1x120
      - series: 'tomoseg_queue_oldest_seconds{job="tomoseg",namespace="lab",lane="cuda"}'
        values: 0+60x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="TomosegNoWorkers"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 75m
        exp_samples:
          - {labels: '{alertname="TomosegNoWorkers"}', value: 1}
          - {labels: '{alertname="TomosegQueueSlow"}', value: 1}

  - name: a faulty GPU, until its node is mended
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_worker_restarts_total{job="tomoseg",namespace="lab"}'
        values: 0+1x10 10x60
      - series: 'tomoseg_jobs_total{job="tomoseg",namespace="lab",outcome="failed"}'
        values: 0+1x10 10x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TomosegJobsFailing"}', value: 1}
          - {labels: '{alertname="TomosegWorkersCrashing"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: []

  - name: the volume will be full in ten hours
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_disk_free_bytes{job="tomoseg",namespace="lab"}'
        values: 600000000000-1000000000x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="TomosegDiskFilling"}', value: 1}

  - name: the volume is nearly full
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_disk_free_bytes{job="tomoseg",namespace="lab"}'
        values: 2000000000x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="TomosegDiskFilling"}', value: 1}

  - name: an old certificate, and a caller with a wrong token
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_tls_certificate_expiry_timestamp_seconds{job="tomoseg",namespace="lab"}'
        values: 86400x120
      - series: 'tomoseg_calls_denied_total{job="tomoseg",namespace="lab",cause="unauthenticated"}'
        values: 0+60x120
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="TomosegCallsDenied"}', value: 1}
          - {labels: '{alertname="TomosegCertificateExpiring"}', value: 1}

  - name: the PACS is away
    interval: 1m
    input_series:
      - series: 'tomoseg_ready{job="tomoseg",namespace="lab",instance="a"}'
        values: 1x120
      - series: 'tomoseg_pacs_delivery_delay_seconds{job="tomoseg",namespace="lab",peer="main"}'
        values: 0+60x120
      - series: 'tomoseg_pacs_deliveries{job="tomoseg",namespace="lab",peer="main",state="failed"}'
        values: 0x50 1x70
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TomosegDeliveryLate"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{alertname="TomosegDeliveryFailed"}', value: 1}
          - {labels: '{alertname="TomosegDeliveryLate"}', value: 1}
