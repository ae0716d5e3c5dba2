apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kube-system
labels:
  - pairs:
      app.kubernetes.io/name: headless-dns
    includeSelectors: true
resources:
  - rbac.yaml
  - deployment.yaml
  - service.yaml
configMapGenerator:
  - name: headless-dns
    files: [Corefile]
    options:
      # The reload plugin picks up a change; a restart would lose the snapshots.
      disableNameSuffixHash: true
images:
  # No image is published: build the Dockerfile, and set your registry's name here.
  - name: headless-dns
    newName: registry.example.com/headless-dns
    newTag: dev
