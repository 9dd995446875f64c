# Runs before any pod is replaced, so a migration that fails leaves the old release serving. A first
# install needs none: the first pod makes the tables.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "tomoseg.metadata" (list . "migration") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 600
  template:
    {{- include "tomoseg.pod" (dict "root" . "component" "migration" "values" .Values.api
          "options" (dict "migrate" true)) | nindent 4 }}
