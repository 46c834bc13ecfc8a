apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
components: [../site]
resources: [namespace.yaml, settings.yaml, accounts.yaml, network.yaml]
