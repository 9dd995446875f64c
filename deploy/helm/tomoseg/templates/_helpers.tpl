{{/* Short enough for the longest suffix. */}}
{{- define "tomoseg.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-tomoseg") (contains "tomoseg" .Release.Name) }}
{{- if gt (len $name) 40 }}{{ fail "the release's name is too long: use at most 32 characters" }}{{ end }}
{{- $name }}
{{- end }}

{{- define "tomoseg.selector" -}}
app.kubernetes.io/name: tomoseg
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "tomoseg.componentSelector" -}}
{{ include "tomoseg.selector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes the root and what follows the release's name in an object's. */}}
{{- define "tomoseg.metadata" -}}
{{- $ := first . -}}
name: {{ include "tomoseg.name" $ }}-{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "tomoseg.componentSelector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The label matchers for this release's metrics. */}}
{{- define "tomoseg.series" -}}
namespace="{{ .Release.Namespace }}",job="{{ include "tomoseg.name" . }}-metrics"
{{- end }}

{{/* Settings as arguments. JSON keeps a large number from getting an exponent. */}}
{{- define "tomoseg.arguments" -}}
{{- range $name, $values := . }}
{{- range ternary $values (list $values) (kindIs "slice" $values) }}
- {{ printf "--%s=%s" $name (ternary . (toJson .) (kindIs "string" .)) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tomoseg.pacsConfig" -}}
[pacs]
listen = "0.0.0.0:11112"
{{ .Values.gateway.config | required "gateway.config needs a peer" }}
{{- if .Values.gateway.tlsSecret }}
[pacs.tls]
certificate = "/etc/tomoseg/pacs-tls/tls.crt"
key = "/etc/tomoseg/pacs-tls/tls.key"
authorities = "/etc/tomoseg/pacs-tls/ca.crt"
{{- end }}
{{- end }}

{{/* Takes the root and a component's name. One pod may always go, so that nodes can be drained. */}}
{{- define "tomoseg.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "tomoseg.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "tomoseg.componentSelector" . | nindent 6 }}
{{- end }}

{{/* Callers keep their addresses, by which the network policy and the gateway know them. */}}
{{- define "tomoseg.serviceType" -}}
type: {{ .type }}
{{- if ne .type "ClusterIP" }}
externalTrafficPolicy: Local
{{- end }}
{{- end }}

{{/* The pools that are enabled, as YAML. */}}
{{- define "tomoseg.pools" -}}
{{- $pools := dict }}
{{- range $name, $pool := .Values.workers }}
  {{- if dig "enabled" true $pool }}{{ $_ := set $pools $name $pool }}{{ end }}
{{- end }}
{{- if not $pools }}{{ fail "workers needs a pool that is enabled" }}{{ end }}
{{- toYaml $pools }}
{{- end }}
