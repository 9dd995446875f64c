{{- if .Values.autoscaling.enabled }}
{{- if not .Values.monitoring.enabled }}{{ fail "autoscaling needs monitoring.enabled" }}{{ end }}
{{- $pools := include "tomoseg.pools" . | fromYaml }}
{{- /* Every job begins and ends in the lane `files`, so some pool must grow with it. */}}
{{- $gpuLanes := "cuda|cpu|files" }}
{{- range $pools }}{{ if not .gpus }}{{ $gpuLanes = "cuda" }}{{ end }}{{ end }}
{{- range $name, $pool := $pools }}
{{- $lanes := ternary "cpu|files" $gpuLanes (empty $pool.gpus) }}
{{- $series := printf "{%s,lane=~%q}" (include "tomoseg.series" $) $lanes }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "tomoseg.metadata" (list $ (print "worker-" $name)) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "tomoseg.name" $ }}-worker-{{ $name }}
  minReplicaCount: {{ $pool.replicas }}
  maxReplicaCount: {{ max $pool.replicas ($pool.maxReplicas | default 1) }}
  pollingInterval: 15
  # Jobs wait for a pool at zero only if it has run within 30 days: so it runs at first, and weekly.
  initialCooldownPeriod: 1800
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ quote $.Values.autoscaling.prometheusUrl }}
        # Every pod reports the one queue. Running jobs count, or a busy pool would shrink.
        query: >-
          sum(max by (lane) (tomoseg_queue_depth{{ $series }}))
          + sum(max by (lane) (tomoseg_running_jobs{{ $series }}))
        threshold: {{ quote $.Values.autoscaling.jobsPerReplica }}
        # No metrics is not an empty queue.
        ignoreNullValues: "false"
    {{- if not $pool.replicas }}
    - type: cron
      metadata: {timezone: Etc/UTC, start: 0 3 * * 0, end: 20 3 * * 0, desiredReplicas: "1"}
    {{- end }}
{{- end }}
{{- end }}
