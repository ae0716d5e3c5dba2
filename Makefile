VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
ARCHES ?= amd64 arm64
DIST ?= dist

# One set of flags for builds, vet and lint, so that they share the build cache.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath
export CGO_ENABLED := 0
LDFLAGS := -s -w -X github.com/coredns/coredns/coremain.GitCommit=headless-$(VERSION)

CONTROL_PLANE := etcd etcd-streaming kube-apiserver kube-controller-manager kubectl
CLIENTS := ip nft nsenter setpriv chroot openssl git gcc musl-gcc getent dig busybox curl etcdctl haproxy prometheus promtool dnsmasq
with-tools = tools=$$(test/tools.sh $(1)) && PATH="$$PATH:$$tools" &&

.PHONY: build run test test-unit test-e2e lint bench dist clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...
	ln -sf headlessctl bin/kubectl-headless
	ln -sf headlessctl bin/kubectl_complete-headless

run: build
	bin/coredns -conf Corefile.example

test: test-unit test-e2e

test-unit:
	CGO_ENABLED=1 go test -race . ./internal/... ./plugin/...

# make test-e2e RUN=TestOutage picks tests by name.
test-e2e: build
	go build -o bin/test/ ./test/client
	CGO_ENABLED=1 go build -race -o bin/test/ ./test/racedns
	$(call with-tools,$(CONTROL_PLANE) $(CLIENTS)) go test -count=1 -p 1 -timeout 40m -run '$(RUN)' ./test/...

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet ./...
	$(call with-tools,golangci-lint) golangci-lint run ./...

# make bench ONLY=speed runs one part: speed, scale, rollout or memory.
bench: build
	go build -ldflags '$(LDFLAGS)' -o bin/bench/ ./test/bench/...
	$(call with-tools,$(CONTROL_PLANE) ip nft taskset dnsperf nsd) bin/bench/bench -only '$(ONLY)' $(BENCHFLAGS)

dist:
	set -e; for arch in $(ARCHES); do \
		name=headless-$(VERSION)-linux-$$arch; out=$(DIST)/$$name; \
		rm -rf $$out; mkdir -p $$out; \
		GOOS=linux GOARCH=$$arch go build -ldflags '$(LDFLAGS)' -o $$out/ ./cmd/...; \
		ln -s headlessctl $$out/kubectl-headless; \
		ln -s headlessctl $$out/kubectl_complete-headless; \
		cp -R README.md LICENSE Corefile.example examples deploy docs $$out/; \
		tar -C $(DIST) -czf $$out.tar.gz $$name; rm -r $$out; \
	done
	cd $(DIST) && sha256sum headless-$(VERSION)-*.tar.gz >SHA256SUMS

clean:
	rm -rf bin dist
