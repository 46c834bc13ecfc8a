# DDP on eight GPUs in two pods. Created again after any failure, it resumes from its checkpoint.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: train
spec:
  entrypoint: >-
    newsprism-retry newsprism train commenter --recipe fluent
    --data s3://$INPUT_BUCKET/corpus/comments
    --output s3://$MODEL_BUCKET/candidates/commenter
    --workers 8 --gpus-per-worker 1 --cpus-per-worker 2
  backoffLimit: 0  # KubeRay would retry exits 2 and 3 as well
  activeDeadlineSeconds: 86400
  shutdownAfterJobFinishes: true
  # This pod fills in the buckets' names, and keeps the log after the cluster has gone.
  submitterPodTemplate:
    metadata: &metadata
      labels: {newsprism/workload: train}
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
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata: *metadata
        spec:
          serviceAccountName: newsprism-train
          securityContext: *unprivileged
          containers:
            - name: ray
              image: newsprism-cpu
              securityContext: *confined
              envFrom: &settings
                - configMapRef: {name: newsprism}
                - secretRef: {name: newsprism-train-s3, optional: true}
              resources:
                limits: {cpu: "2", memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            serviceAccountName: newsprism-train
            securityContext: *unprivileged
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray
                image: newsprism-cuda
                securityContext: *confined
                envFrom: *settings
                resources:
                  # Ray Data needs the CPUs that the DDP workers leave.
                  limits: {cpu: "16", memory: 96Gi, nvidia.com/gpu: "4"}
