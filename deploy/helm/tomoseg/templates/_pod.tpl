{{/*
The template of every pod. It takes a dict:
  root       the chart's context
  component  its name in labels
  values     its resources, settings and placement
  options    the options that make it what it is
  secrets    secrets to mount in /etc/tomoseg, by folder
  ports      its ports besides that of the metrics, by name
One with no `role` among its options only migrates: it has no volume, port or probe.
*/}}
{{- define "tomoseg.pod" -}}
{{- $all := .root.Values }}
{{- $name := include "tomoseg.name" .root }}
{{- $role := .options.role | default "" }}
{{- $gpus := .values.gpus | default 0 | int }}
{{- $database := $all.database.secret | default (print $name "-database") }}
{{- $secrets := merge (dict "database" $database) (.secrets | default dict) }}
{{- $options := dict }}
{{- $annotations := deepCopy (.values.podAnnotations | default dict) }}
{{- if $role }}
  {{- $options = mergeOverwrite (deepCopy $all.settings) (deepCopy (.values.settings | default dict)) }}
  {{- /* In a folder of its own, since the volume's root is not ours to make private. */}}
  {{- $_ := mergeOverwrite $options (dict "data" "/var/lib/tomoseg/data" "metrics" "0.0.0.0:7401") }}
{{- end }}
{{- $hasPacs := and $all.gateway.enabled (has $role (list "api" "gateway")) }}
{{- if $hasPacs }}
  {{- $_ := set $options "config" "/etc/tomoseg/config/pacs.toml" }}
  {{- $_ = set $annotations "checksum/pacs" (include "tomoseg.pacsConfig" .root | sha256sum) }}
  {{- with $all.gateway.tlsSecret }}{{ $_ = set $secrets "pacs-tls" . }}{{ end }}
{{- end }}
{{- $resources := deepCopy .values.resources }}
{{- $tolerations := .values.tolerations | default list }}
{{- if $gpus }}
  {{- $gpu := dict "nvidia.com/gpu" $gpus }}
  {{- $_ := mergeOverwrite $resources (dict "requests" $gpu "limits" $gpu) }}
  {{- $tolerations = append $tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
{{- end -}}
metadata:
  labels: {{- include "tomoseg.componentSelector" (list .root .component) | nindent 4 }}
  annotations: {{ toJson $annotations }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $all.image.pullSecrets }}
  restartPolicy: {{ ternary "Never" "Always" (empty $role) }}
  terminationGracePeriodSeconds: {{ get .options "drain-seconds" | default 20 | add 15 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    # Or each start would open every stored scan to the group.
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  tolerations: {{ toJson $tolerations }}
  {{- range $key, $value := pick .values "affinity" "nodeSelector" "priorityClassName" "runtimeClassName" }}
  {{- with $value }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- if eq $role "api" }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "tomoseg.componentSelector" (list .root .component) | nindent 10 }}
  {{- end }}
  containers:
    - name: tomoseg
      image: "{{ $all.image.repository }}:{{ $all.image.version | default .root.Chart.AppVersion }}-{{ ternary "cuda" "cpu" (gt $gpus 0) }}"
      imagePullPolicy: {{ $all.image.pullPolicy }}
      command: [tomoseg-server]
      args: {{- include "tomoseg.arguments" (mergeOverwrite $options .options) | trim | nindent 8 }}
      env:
        - name: TOMOSEG_DATABASE
          valueFrom:
            secretKeyRef: {name: {{ quote $database }}, key: {{ quote $all.database.urlKey }}}
      resources: {{ toJson $resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- if $role }}
      ports:
        - {name: metrics, containerPort: 7401}
        {{- range $port, $number := .ports }}
        - {name: {{ $port }}, containerPort: {{ $number }}}
        {{- end }}
      # Plain HTTP beside the metrics, since the kubelet has no client certificate. The port opens
      # once the database has been reached and migrated.
      startupProbe:
        httpGet: {path: /livez, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 300
      livenessProbe:
        httpGet: {path: /livez, port: metrics}
        periodSeconds: 10
        timeoutSeconds: 10
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if .ports }}
      # New connections still come until every node has heard that the pod is going.
      lifecycle:
        preStop:
          exec: {command: [sleep, "5"]}
      {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $role }}
        - {name: data, mountPath: /var/lib/tomoseg}
        {{- end }}
        {{- if $hasPacs }}
        - {name: config, mountPath: /etc/tomoseg/config, readOnly: true}
        {{- end }}
        {{- range $folder, $_ := $secrets }}
        - {name: {{ $folder }}, mountPath: /etc/tomoseg/{{ $folder }}, readOnly: true}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- if $role }}
    - name: data
      persistentVolumeClaim:
        claimName: {{ $all.storage.existingClaim | default (print $name "-data") | quote }}
    {{- end }}
    {{- if $hasPacs }}
    - name: config
      configMap: {name: {{ $name }}-gateway}
    {{- end }}
    {{- range $folder, $secret := $secrets }}
    - name: {{ $folder }}
      secret: {secretName: {{ quote $secret }}, defaultMode: 0440}
    {{- end }}
{{- end }}
