# An open model behind vLLM. It holds its GPUs until this folder is deleted.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: writer
  labels: {app.kubernetes.io/name: writer}
spec:
  replicas: 1
  selector:
    matchLabels: &labels {newsprism/workload: llm, app.kubernetes.io/name: writer}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.36.0
          command:
            [vllm, serve, Qwen/Qwen3-30B-A3B-Instruct-2507, --tensor-parallel-size, "2",
             --max-model-len, "8192", --enable-prefix-caching]
          env:
            - name: VLLM_API_KEY
              valueFrom:
                secretKeyRef: {name: newsprism-llm, key: key}
            # The image has no account for this user.
            - {name: HOME, value: /cache}
            - {name: USER, value: vllm}
          ports: [{name: http, containerPort: 8000}]
          readinessProbe:
            httpGet: {path: /health, port: http}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            limits: {cpu: "8", memory: 96Gi, nvidia.com/gpu: "2"}
          volumeMounts:
            - {name: cache, mountPath: /cache}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: cache, emptyDir: {sizeLimit: 100Gi}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 4Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: writer
  labels: {app.kubernetes.io/name: writer}
spec:
  selector: {newsprism/workload: llm, app.kubernetes.io/name: writer}
  ports: [{name: http, port: 8000}]
