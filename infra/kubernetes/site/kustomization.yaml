# Where the images are. Every other folder includes this one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: newsprism
images:
  - {name: newsprism-cpu, newName: registry.example.com/newsprism, newTag: 0.2.0-cpu}
  - {name: newsprism-cuda, newName: registry.example.com/newsprism, newTag: 0.2.0-cuda}
