{{- $name := include "tomoseg.name" . }}
{{- $api := .Values.api }}
{{- $options := dict "role" "api" "listen" "0.0.0.0:7400"
      "tls-cert" "/etc/tomoseg/tls/tls.crt" "tls-key" "/etc/tomoseg/tls/tls.key" }}
{{- if $api.callers.tokens }}
  {{- $_ := set $options "tokens" "/etc/tomoseg/callers/tokens" }}
{{- end }}
{{- if $api.callers.certificates }}
  {{- $_ := set $options "client-ca" "/etc/tomoseg/callers/ca.crt" }}
{{- else if not $api.callers.tokens }}
  {{- fail "api.callers needs tokens, certificates or both" }}
{{- end }}
{{- $secrets := dict "tls" ($api.tlsSecret | default (print $name "-tls"))
      "callers" ($api.callers.secret | default (print $name "-callers")) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tomoseg.metadata" (list . "api") | nindent 2 }}
spec:
  replicas: {{ $api.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "tomoseg.componentSelector" (list . "api") | nindent 6 }}
  template:
    {{- include "tomoseg.pod" (dict "root" . "component" "api" "values" $api "options" $options
          "secrets" $secrets "ports" (dict "grpc" 7400)) | nindent 4 }}
---
{{ include "tomoseg.disruptionBudget" (list . "api") }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tomoseg.metadata" (list . "api") | nindent 2 }}
  annotations: {{ toJson $api.service.annotations }}
spec:
  {{- include "tomoseg.serviceType" $api.service | nindent 2 }}
  selector: {{- include "tomoseg.componentSelector" (list . "api") | nindent 4 }}
  ports:
    - {name: grpc, port: 7400, targetPort: grpc, appProtocol: tls}
---
# A connection to the service above stays with one pod. This name gives a client all of them.
apiVersion: v1
kind: Service
metadata: {{- include "tomoseg.metadata" (list . "replicas") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "tomoseg.componentSelector" (list . "api") | nindent 4 }}
  ports:
    - {name: grpc, port: 7400, targetPort: grpc, appProtocol: tls}
