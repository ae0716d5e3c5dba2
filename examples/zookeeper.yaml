# A StatefulSet's headless Service, and the slice that the controller makes for its three pods.
apiVersion: v1
kind: Service
metadata:
  name: zk
spec:
  clusterIP: None
  selector: {app: zk}
  ports:
    - port: 2181
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: zk-1
  labels: {kubernetes.io/service-name: zk}
addressType: IPv4
ports:
  - port: 2181
endpoints:
  - {addresses: [10.244.0.5], hostname: zk-0}
  - {addresses: [10.244.0.6], hostname: zk-1}
  - {addresses: [10.244.0.7], hostname: zk-2}
