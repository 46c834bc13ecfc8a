# The API, at newsprism-serve-svc:8000. infra/serve.yaml shows the other settings.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: newsprism
spec:
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {enable_access_log: false}
    controller_options:
      runtime_env:
        env_vars:
          RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH: newsprism.serve_deploy.edge.middlewares
          NEWSPRISM_PROXY_OPEN_CALLS: "128"  # max_open_calls times the ingress replicas
    applications:
      - name: newsprism
        route_prefix: /
        import_path: newsprism.serve_deploy.application:build
        args:
          settings: {profiler: fast, commenter: fluent}
          audit_log: /audit/audit.jsonl
        deployments:
          - name: ingress
            num_replicas: 2
            max_replicas_per_node: 1
            ray_actor_options: {num_cpus: 0.5}
          - name: profiler
            ray_actor_options: {num_cpus: 1}
            autoscaling_config:
              min_replicas: 2
              max_replicas: 8
              target_ongoing_requests: 4
              upscale_delay_s: 10
              downscale_delay_s: 300
          - name: commenter
            ray_actor_options: {num_cpus: 1, num_gpus: 0.5}
            autoscaling_config:
              min_replicas: 2
              max_replicas: 8
              target_ongoing_requests: 2
              upscale_delay_s: 10
              downscale_delay_s: 300
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v1  # with v2, KubeRay never restarts a killed autoscaler
      idleTimeoutSeconds: 300
      securityContext: &confined
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata: &metadata
          labels: {newsprism/workload: service}
        spec:
          restartPolicy: Always
          serviceAccountName: newsprism-serve
          automountServiceAccountToken: true  # for the autoscaler
          securityContext: &unprivileged
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: ray
              image: newsprism-cpu
              securityContext: *confined
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              envFrom: &settings
                - configMapRef: {name: newsprism}
                - secretRef: {name: newsprism-serve-s3, optional: true}
              env: &store
                - name: VALKEY_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: newsprism-valkey, key: password}
                - {name: NEWSPRISM_REDIS_URL, value: "redis://:$(VALKEY_PASSWORD)@valkey:6379/0"}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 4
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            restartPolicy: Never
            serviceAccountName: newsprism-serve
            securityContext: *unprivileged
            volumes: &volumes
              - {name: audit, emptyDir: {}}
            containers:
              - name: ray
                image: newsprism-cpu
                securityContext: *confined
                envFrom: *settings
                env: *store
                volumeMounts: &mounts
                  - {name: audit, mountPath: /audit}
                resources:
                  limits: {cpu: "4", memory: 8Gi}
            # The file goes with its pod, so hand its lines to the cluster's log collector. An init
            # container that restarts is stopped only after Ray, which drains for 30 s.
            terminationGracePeriodSeconds: &grace 60
            initContainers: &audit
              - name: audit
                image: newsprism-cpu
                restartPolicy: Always
                args:
                  - sh
                  - -c
                  - |
                    cd /audit
                    turn() {
                      if [ -e batch ]; then cat batch && rm batch; fi
                      if [ -e audit.jsonl ]; then mv -n audit.jsonl batch; fi
                    }
                    trap stopped=yes TERM
                    until [ "$stopped" ]; do turn; sleep 1; done
                    turn; turn
                securityContext: *confined
                volumeMounts: *mounts
                resources:
                  requests: {cpu: 10m, memory: 16Mi}
                  limits: {memory: 64Mi}
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          metadata: *metadata
          spec:
            restartPolicy: Never
            serviceAccountName: newsprism-serve
            securityContext: *unprivileged
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            volumes: *volumes
            containers:
              - name: ray
                image: newsprism-cuda
                securityContext: *confined
                envFrom: *settings
                env: *store
                volumeMounts: *mounts
                resources:
                  limits: {cpu: "6", memory: 32Gi, nvidia.com/gpu: "1"}
            terminationGracePeriodSeconds: *grace
            initContainers: *audit
