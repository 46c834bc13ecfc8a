apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components: [../site]
resources: [rayjob.yaml, writer.yaml]
