# Comments in bulk on up to eight GPUs. Two workers share each, so that their CPU work overlaps.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: comment
spec:
  entrypoint: >-
    newsprism-retry newsprism score s3://$INPUT_BUCKET/articles
    --output s3://$OUTPUT_BUCKET/comments --commenter fluent
    --workers 16 --gpus-per-worker 0.5
  backoffLimit: 0  # KubeRay would retry exits 2 and 3 as well
  activeDeadlineSeconds: 86400
  shutdownAfterJobFinishes: true
  # This pod fills in the buckets' names, and keeps the log after the cluster has gone.
  submitterPodTemplate:
    metadata: &metadata
      labels: {newsprism/workload: comment}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: &unprivileged
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submit
          image: newsprism-cpu
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: newsprism}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v1  # with v2, KubeRay never restarts a killed autoscaler
      idleTimeoutSeconds: 120  # longer than the pause before a retry
      securityContext: *confined
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata: *metadata
        spec:
          restartPolicy: Always
          serviceAccountName: newsprism-score
          automountServiceAccountToken: true  # for the autoscaler
          securityContext: *unprivileged
          containers:
            - name: ray
              image: newsprism-cpu
              securityContext: *confined
              envFrom: &settings
                - configMapRef: {name: newsprism}
                - secretRef: {name: newsprism-score-s3, optional: true}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            restartPolicy: Never
            serviceAccountName: newsprism-score
            securityContext: *unprivileged
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
              - {key: newsprism/capacity, value: spot, effect: NoSchedule}
            containers:
              - name: ray
                image: newsprism-cuda
                securityContext: *confined
                envFrom: *settings
                resources:
                  limits: {cpu: "6", memory: 32Gi, nvidia.com/gpu: "1"}
