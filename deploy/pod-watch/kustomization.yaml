# Add this component for "isolate" or "pods verified", which watch pods.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: headless-dns}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [""], resources: [pods], verbs: [list, watch]}
