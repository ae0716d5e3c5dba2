# A Deployment's pods have no hostname, so they go by their dashed addresses.
# Six Services select them; a PTR query names the headless one first.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Service
    metadata: {name: demoapp-headless-svc}
    spec: {clusterIP: None, selector: {app: demoapp}, ports: [{name: http, port: 80}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demoapp-headless-svc-1, labels: {kubernetes.io/service-name: demoapp-headless-svc}}
    addressType: IPv4
    ports: [{name: http, port: 80}]
    endpoints: &pods
      - {addresses: [10.244.1.39], targetRef: {kind: Pod, name: demoapp-66db74fcfc-9wkgj}}
      - {addresses: [10.244.2.38], targetRef: {kind: Pod, name: demoapp-66db74fcfc-dw9w2}}
      - {addresses: [10.244.3.58], targetRef: {kind: Pod, name: demoapp-66db74fcfc-vzb4f}}
  - apiVersion: v1
    kind: Service
    metadata: {name: demoapp-canary}
    spec: {clusterIP: 10.96.10.1, selector: {app: demoapp}, ports: [{name: http, port: 80}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demoapp-canary-1, labels: {kubernetes.io/service-name: demoapp-canary}}
    addressType: IPv4
    ports: [{name: http, port: 80}]
    endpoints: *pods
  - apiVersion: v1
    kind: Service
    metadata: {name: demoapp-internal}
    spec: {clusterIP: 10.96.10.2, selector: {app: demoapp}, ports: [{name: http, port: 80}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demoapp-internal-1, labels: {kubernetes.io/service-name: demoapp-internal}}
    addressType: IPv4
    ports: [{name: http, port: 80}]
    endpoints: *pods
  - apiVersion: v1
    kind: Service
    metadata: {name: demoapp-metrics}
    spec: {clusterIP: 10.96.10.3, selector: {app: demoapp}, ports: [{name: http, port: 80}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demoapp-metrics-1, labels: {kubernetes.io/service-name: demoapp-metrics}}
    addressType: IPv4
    ports: [{name: http, port: 80}]
    endpoints: *pods
  - apiVersion: v1
    kind: Service
    metadata: {name: demoapp-public}
    spec: {clusterIP: 10.96.10.4, selector: {app: demoapp}, ports: [{name: http, port: 80}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demoapp-public-1, labels: {kubernetes.io/service-name: demoapp-public}}
    addressType: IPv4
    ports: [{name: http, port: 80}]
    endpoints: *pods
  - apiVersion: v1
    kind: Service
    metadata: {name: demoapp-svc}
    spec: {clusterIP: 10.96.10.5, selector: {app: demoapp}, ports: [{name: http, port: 80}]}
  - apiVersion: discovery.k8s.io/v1
    kind: EndpointSlice
    metadata: {name: demoapp-svc-1, labels: {kubernetes.io/service-name: demoapp-svc}}
    addressType: IPv4
    ports: [{name: http, port: 80}]
    endpoints: *pods
