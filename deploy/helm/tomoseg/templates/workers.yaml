{{- range $name, $pool := include "tomoseg.pools" . | fromYaml }}
{{- $component := print "worker-" $name }}
{{- $options := dict "role" "worker" "pool" $name "drain-seconds" (int $.Values.drainSeconds)
      "device" (ternary "cpu" "cuda" (empty $pool.gpus)) }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tomoseg.metadata" (list $ $component) | nindent 2 }}
spec:
  {{- if not $.Values.autoscaling.enabled }}
  replicas: {{ $pool.replicas }}
  {{- end }}
  # The old pod goes first, since the new one may have no other room or GPU. Jobs wait meanwhile.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  progressDeadlineSeconds: {{ add $.Values.drainSeconds 900 }}
  selector:
    matchLabels: {{- include "tomoseg.componentSelector" (list $ $component) | nindent 6 }}
  template:
    {{- include "tomoseg.pod" (dict "root" $ "component" $component "values" $pool
          "options" $options) | nindent 4 }}
---
{{ include "tomoseg.disruptionBudget" (list $ $component) }}
{{- end }}
