// Package e2e tests bin/coredns and bin/headlessctl against a real control plane, with real clients.
// Run it with "make test-e2e", which builds them and fetches what is missing.
package e2e

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

const zones = "cluster.local in-addr.arpa ip6.arpa"

var (
	whole = &lab.Program{}
	// shared is the cluster of all tests that do not break theirs. Each keeps to its own namespaces and addresses.
	shared = sync.OnceValue(func() *lab.Cluster {
		c := lab.NewCluster(whole, lab.StreamingEtcd)
		c.StartControllers(whole)
		return c
	})
)

func TestMain(m *testing.M) {
	lab.Enter()
	code := m.Run()
	whole.Close()
	os.Exit(code)
}

// stanza returns a headless or kubernetes stanza for the usual zones.
func stanza(plugin, kubeconfig string, options ...string) string {
	return fmt.Sprintf("%s %s {\nkubeconfig %s\n%s\n}\n", plugin, zones, kubeconfig, strings.Join(options, "\n"))
}

// alone serves the shared cluster, with the plugins that must not spoil the answers.
func alone(t *testing.T, options ...string) *lab.Server {
	t.Helper()
	return lab.Serve(t, stanza("headless", shared().Kubeconfig, options...)+"cache 30\nloadbalance")
}

// bothWays runs a test alone and beside kubernetes. serve takes headless's own options.
func bothWays(t *testing.T, test func(t *testing.T, way int, serve func(options ...string) *lab.Server)) {
	t.Run("alone", func(t *testing.T) {
		test(t, 0, func(options ...string) *lab.Server { return alone(t, options...) })
	})
	t.Run("beside", func(t *testing.T) {
		test(t, 1, func(options ...string) *lab.Server {
			own := "headless"
			if len(options) > 0 {
				own += " {\n" + strings.Join(options, "\n") + "\n}"
			}
			return lab.Serve(t, own+"\n"+stanza("kubernetes", shared().Kubeconfig, "ttl 30")+"cache 30\nloadbalance")
		})
	})
}

// workload is a StatefulSet or Deployment with the label app: NAME, and a container port web:8080.
func workload(kind, name string, replicas int, spec string) string {
	return fmt.Sprintf(`
---
apiVersion: apps/v1
kind: %s
metadata: {name: %[2]s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {nodeName: node, containers: [{name: main, image: none, ports: [{name: web, containerPort: 8080}]}]}
  %[4]s
`, kind, name, replicas, spec)
}

func statefulSet(name, service string, replicas int) string {
	return workload("StatefulSet", name, replicas, "podManagementPolicy: Parallel\n  serviceName: "+service)
}

func service(name, spec string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}\n", name, spec)
}

func apply(t *testing.T, namespace, manifests string) {
	t.Helper()
	shared().Namespace(t, namespace)
	shared().Kubectl(t, manifests, "apply", "--validate=false", "-n", namespace, "-f", "-")
}

// account makes the ServiceAccount "dns" in a namespace, and returns its token.
func account(t *testing.T, c *lab.Cluster, namespace, resources string) string {
	t.Helper()
	c.Kubectl(t, "", "create", "serviceaccount", "-n", namespace, "dns")
	allow(t, c, namespace, resources)
	return strings.TrimSpace(c.Kubectl(t, "", "create", "token", "-n", namespace, "dns"))
}

// allow lets an account list and watch resources, by a role and binding named NAMESPACE-RESOURCES.
func allow(t *testing.T, c *lab.Cluster, namespace, resources string) {
	t.Helper()
	name := namespace + "-" + resources
	c.Kubectl(t, "", "create", "clusterrole", name, "--verb=list,watch", "--resource="+resources)
	c.Kubectl(t, "", "create", "clusterrolebinding", name, "--clusterrole="+name, "--serviceaccount="+namespace+":dns")
}

// deploymentPods waits for a Deployment's pods, and returns their names.
func deploymentPods(t *testing.T, namespace, app string, n int) (names []string) {
	t.Helper()
	lab.Eventually(t, func() error {
		names = strings.Fields(shared().Kubectl(t, "", "get", "pods", "-n", namespace, "-l", "app="+app, "-o", "jsonpath={.items[*].metadata.name}"))
		return lab.Want("pods", len(names), n)
	})
	return names
}

func tally(words []string) map[string]int {
	counts := map[string]int{}
	for _, word := range words {
		counts[word]++
	}
	return counts
}

// wantEven fails unless words has n distinct ones, equally often.
func wantEven(t *testing.T, words []string, n int) {
	t.Helper()
	counts := tally(words)
	for count := range maps.Values(counts) {
		if len(counts) != n || count*n != len(words) {
			t.Fatalf("want %d with equal shares, got %v", n, counts)
		}
	}
	if len(words) == 0 {
		t.Fatal("no results")
	}
}

func leader(t *testing.T, c lab.Client, question string) string {
	t.Helper()
	reply := c.Ask(t, question)
	if len(reply.Answer) == 0 {
		t.Fatalf("%s: %s", question, fixture.Outcome(reply))
	}
	return fixture.Data(reply.Answer)[0]
}

func leaders(t *testing.T, c lab.Client, question string, n int) (firsts []string) {
	t.Helper()
	for range n {
		firsts = append(firsts, leader(t, c, question))
	}
	return firsts
}

var fence = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")

// docBlock returns the first fenced block of a page that holds marker, so that tests run what users copy.
func docBlock(t *testing.T, page, marker string) string {
	t.Helper()
	for _, block := range fence.FindAllStringSubmatch(lab.Read(t, lab.Path(page)), -1) {
		if strings.Contains(block[2], marker) {
			return block[2]
		}
	}
	t.Fatalf("%s has no block with %q", page, marker)
	return ""
}
