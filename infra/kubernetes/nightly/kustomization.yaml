apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components: [../site]
resources: [raycluster.yaml, cronjob.yaml]
