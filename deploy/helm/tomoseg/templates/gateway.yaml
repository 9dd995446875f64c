{{- if .Values.gateway.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "tomoseg.metadata" (list . "gateway") | nindent 2 }}
data:
  pacs.toml: {{ include "tomoseg.pacsConfig" . | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tomoseg.metadata" (list . "gateway") | nindent 2 }}
spec:
  # Never two at once. A PACS sends again what was not acknowledged.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "tomoseg.componentSelector" (list . "gateway") | nindent 6 }}
  template:
    {{- include "tomoseg.pod" (dict "root" . "component" "gateway" "values" .Values.gateway
          "options" (dict "role" "gateway") "ports" (dict "dicom" 11112)) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tomoseg.metadata" (list . "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  {{- include "tomoseg.serviceType" .Values.gateway.service | nindent 2 }}
  selector: {{- include "tomoseg.componentSelector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: dicom, port: 11112, targetPort: dicom}
{{- end }}
