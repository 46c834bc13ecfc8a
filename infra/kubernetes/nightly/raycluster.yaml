# Between runs this is only a head, which must not be on a spot node: it runs the driver.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: nightly
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token, secretName: newsprism-ray}
  upgradeStrategy: {type: Recreate}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v1  # with v2, KubeRay never restarts a killed autoscaler
    idleTimeoutSeconds: 120  # longer than the pause before a retry
    securityContext: &confined
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      metadata: &metadata
        labels: {newsprism/workload: nightly}
      spec:
        restartPolicy: Always
        serviceAccountName: newsprism-score
        automountServiceAccountToken: true  # for the autoscaler
        securityContext: &unprivileged
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: newsprism-cpu
            securityContext: *confined
            envFrom: &settings
              - configMapRef: {name: newsprism}
              - secretRef: {name: newsprism-score-s3, optional: true}
            resources:
              requests: {cpu: "1", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
  workerGroupSpecs:
    - groupName: spot
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        metadata: *metadata
        spec:
          restartPolicy: Never
          serviceAccountName: newsprism-score
          securityContext: *unprivileged
          nodeSelector: {newsprism/capacity: spot}
          tolerations:
            - {key: newsprism/capacity, value: spot, effect: NoSchedule}
          containers:
            - name: ray
              image: newsprism-cpu
              securityContext: *confined
              envFrom: *settings
              resources:
                limits: {cpu: "4", memory: 8Gi}
