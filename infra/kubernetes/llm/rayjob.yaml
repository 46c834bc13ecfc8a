# Comments in bulk by the model of writer.yaml. Ray needs only CPUs: it plans, calls and checks.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: llm
spec:
  entrypoint: >-
    newsprism-retry newsprism score s3://$INPUT_BUCKET/articles
    --output s3://$OUTPUT_BUCKET/comments-llm --workers 4
    --llm-url http://writer:8000/v1 --llm-model Qwen/Qwen3-30B-A3B-Instruct-2507
    --llm-concurrency 128
  backoffLimit: 0  # KubeRay would retry exits 2 and 3 as well
  activeDeadlineSeconds: 86400
  shutdownAfterJobFinishes: true
  # This pod fills in the buckets' names, and keeps the log after the cluster has gone.
  submitterPodTemplate:
    metadata: &metadata
      labels: {newsprism/workload: llm}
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
              env: &key
                - name: NEWSPRISM_LLM_KEY
                  valueFrom:
                    secretKeyRef: {name: newsprism-llm, key: key}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 2
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            restartPolicy: Never
            serviceAccountName: newsprism-score
            securityContext: *unprivileged
            tolerations:
              - {key: newsprism/capacity, value: spot, effect: NoSchedule}
            containers:
              - name: ray
                image: newsprism-cpu
                securityContext: *confined
                envFrom: *settings
                env: *key
                resources:
                  limits: {cpu: "4", memory: 8Gi}
