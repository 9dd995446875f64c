# Every pod's metrics, ready or not.
apiVersion: v1
kind: Service
metadata: {{- include "tomoseg.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "tomoseg.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 7401, targetPort: metrics}
{{- if .Values.monitoring.enabled }}
{{- $metadata := include "tomoseg.metadata" (list . "metrics") | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "tomoseg.componentSelector" (list . "metrics") | nindent 6 }}
  endpoints:
    - {port: metrics, interval: 15s}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace `job="tomoseg"` (include "tomoseg.series" .) | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "tomoseg.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  tomoseg.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
