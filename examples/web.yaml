# A named port. SRV records give the pods' port, 8080, not the Service's.
# Set a ready to false and that pod leaves the answers.
apiVersion: v1
kind: Service
metadata:
  name: web-hl
  namespace: demo
spec:
  clusterIP: None
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: web-hl-1
  namespace: demo
  labels: {kubernetes.io/service-name: web-hl}
addressType: IPv4
ports:
  - {name: http, port: 8080}
endpoints:
  - {addresses: [10.42.0.12], hostname: web-0, conditions: {ready: true}}
  - {addresses: [10.42.0.13], hostname: web-1, conditions: {ready: true}}
  - {addresses: [10.42.0.14], hostname: web-2, conditions: {ready: true}}
