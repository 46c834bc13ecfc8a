# Whoever reaches Ray's ports with its token can run any code, so nothing comes in but what is here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-by-default
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: api
spec:
  podSelector:
    matchLabels: {newsprism/workload: service}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {newsprism/api-client: "true"}
      ports: [{port: 8000}]
---
# KubeRay drives jobs and Serve through the head's dashboard, and checks the head's proxy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kuberay-operator
spec:
  podSelector:
    matchLabels: {ray.io/node-type: head}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {newsprism/kuberay: "true"}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports: [{port: 8265}, {port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: valkey
spec:
  podSelector:
    matchLabels: {newsprism/workload: valkey}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {newsprism/workload: service}
      ports: [{port: 6379}]
---
# Ray and NCCL choose their ports as they run, so a workload's pods are open to one another.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: within-service
spec:
  podSelector:
    matchLabels: {newsprism/workload: service}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {newsprism/workload: service}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: within-nightly
spec:
  podSelector:
    matchLabels: {newsprism/workload: nightly}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {newsprism/workload: nightly}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: within-train
spec:
  podSelector:
    matchLabels: {newsprism/workload: train}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {newsprism/workload: train}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: within-comment
spec:
  podSelector:
    matchLabels: {newsprism/workload: comment}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {newsprism/workload: comment}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: within-llm
spec:
  podSelector:
    matchLabels: {newsprism/workload: llm}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {newsprism/workload: llm}
