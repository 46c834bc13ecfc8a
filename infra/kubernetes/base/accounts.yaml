# One account for each file in infra/policies. Bind a cloud role to it, or give keys in a Secret
# called ACCOUNT-s3.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: newsprism-score
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: newsprism-train
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: newsprism-serve
automountServiceAccountToken: false
