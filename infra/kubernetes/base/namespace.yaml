apiVersion: v1
kind: Namespace
metadata:
  name: newsprism
  labels:
    pod-security.kubernetes.io/enforce: restricted
