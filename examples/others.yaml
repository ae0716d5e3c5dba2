apiVersion: v1
kind: Service
metadata:
  name: my-svc
spec:
  clusterIP: 10.96.123.45
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
# An alias. A target outside the cluster needs the forward plugin.
apiVersion: v1
kind: Service
metadata:
  name: ext
spec:
  type: ExternalName
  externalName: my-svc.default.svc.cluster.local
---
# No selector: the slice is made by hand.
apiVersion: v1
kind: Service
metadata:
  name: legacy-db
spec:
  clusterIP: None
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: legacy-db-1
  labels: {kubernetes.io/service-name: legacy-db}
addressType: IPv4
ports:
  - {name: postgres, port: 5432}
endpoints:
  - {addresses: [192.0.2.10], hostname: primary}
  - {addresses: [192.0.2.11]}
