# A plain CronJob, because KubeRay's RayCronJob cannot forbid overlap.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 10800
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      backoffLimit: 0  # Kubernetes would retry exits 2 and 3 as well
      activeDeadlineSeconds: 72000
      template:
        metadata:
          labels: {newsprism/workload: nightly}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: submit
              image: newsprism-cpu
              command: [bash, -c]
              # A Ray job outlives this pod, so `timeout` keeps it from reaching the next night.
              args:
                - |
                  ray job submit -- newsprism-retry timeout --foreground 6h \
                    newsprism score "s3://$INPUT_BUCKET/articles" \
                    --output "s3://$OUTPUT_BUCKET/profiles" --tasks profile --workers 32
                  scored=$?
                  ray job submit -- newsprism-retry newsprism report "s3://$OUTPUT_BUCKET/profiles" &&
                    exit "$scored"
              envFrom:
                - configMapRef: {name: newsprism}
              env:
                - {name: RAY_API_SERVER_ADDRESS, value: "http://nightly-head-svc:8265"}
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: newsprism-ray, key: auth_token}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {memory: 1Gi}
