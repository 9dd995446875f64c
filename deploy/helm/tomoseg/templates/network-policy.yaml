{{- /* Kubernetes takes a rule with no peers to admit everyone, so such rules are left out. */}}
{{- with .Values.networkPolicy }}
{{- if .enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tomoseg.metadata" (list $ "all") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tomoseg.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with .callers }}
    - from: {{ toJson . }}
      ports: [{port: 7400}]
    {{- end }}
    {{- with .prometheus }}
    - from: {{ toJson . }}
      ports: [{port: 7401}]
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53}]
    - to: {{ toJson .database }}
      ports: [{port: {{ .databasePort }}}]
{{- if $.Values.gateway.enabled }}
{{- if not .pacs }}{{ fail "networkPolicy.pacs needs the addresses of the gateway's peers" }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "tomoseg.metadata" (list $ "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "tomoseg.componentSelector" (list $ "gateway") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: {{ toJson .pacs }}
      ports: [{port: 11112}]
  egress:
    - to: {{ toJson .pacs }}
{{- end }}
{{- end }}
{{- end }}
