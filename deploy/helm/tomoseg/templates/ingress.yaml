{{- with .Values.ingress }}
{{- if .enabled }}
{{- $name := include "tomoseg.name" $ }}
{{- if not $.Values.api.callers.tokens }}
  {{- fail "an ingress hides client certificates: use api.callers.tokens, or api.service.type=LoadBalancer" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "tomoseg.metadata" (list $ "api") | nindent 2 }}
  annotations: {{ toJson .annotations }}
spec:
  ingressClassName: {{ quote .className }}
  tls:
    - hosts: [{{ .host | required "ingress.host is needed" | quote }}]
      secretName: {{ coalesce .tlsSecret $.Values.api.tlsSecret (print $name "-tls") | quote }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $name }}-api
                port: {name: grpc}
{{- end }}
{{- end }}
