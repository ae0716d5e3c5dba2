package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/headless-dns/headless/internal/diagnose"
	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// ctl runs a program of bin/, or kubectl with those as its plugins.
func ctl(t *testing.T, kubeconfig, program string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	if program != "kubectl" {
		program = lab.Path("bin", program)
	}
	var out, errOut strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+t.TempDir(), "PATH="+lab.Path("bin")+":"+os.Getenv("PATH"))
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

func headlessService(name, app, ports string) string {
	return service(name, fmt.Sprintf("clusterIP: None, selector: {%s}, ports: [%s]", app, ports))
}

// brokenNamespace has one of each cause of an empty name.
var brokenNamespace = statefulSet("good", "good", 1) + headlessService("good", "app: good", "{name: http, port: 80, targetPort: web}") +
	statefulSet("typo", "typo", 1) + headlessService("typo", "App: typo", "") +
	statefulSet("slow", "slow", 1) + headlessService("slow", "app: slow", "") +
	statefulSet("stray", "stray", 1) + headlessService("stray-hl", "app: stray", "") +
	statefulSet("orphan", `""`, 1) + headlessService("orphan", "app: orphan", "") +
	statefulSet("vip", "vip", 1) + service("vip", "selector: {app: vip}, ports: [{port: 80}]") +
	workload("Deployment", "api", 1, "") + headlessService("api", "app: api", "{port: 8080}") +
	service("far", "type: ExternalName, externalName: there.why-else.svc.cluster.local") +
	service("lost", "type: ExternalName, externalName: slow.why.svc.cluster.local") +
	service("manual", "clusterIP: None") + `
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: manual-1}, addressType: IPv4, endpoints: [{addresses: [10.55.0.99]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: noted, annotations: {headless.dns/rotate: "round-robin\e[2J"}}, spec: {ports: [{port: 80}]}}
`

func TestHeadlessctl(t *testing.T) {
	c := shared()
	apply(t, "why", brokenNamespace)
	apply(t, "why-not", headlessService("good", "app: good", ""))
	c.Namespace(t, "why-else")
	c.Put(t, fixture.Fleet("why-else/there", "10.55.1.1", 2)...)
	api := deploymentPods(t, "why", "api", 1)[0]
	for i, pod := range []string{"good-0", "typo-0", "slow-0", "stray-0", "orphan-0", "vip-0", api} {
		c.RunPod(t, "why/"+pod, pod != "slow-0", fmt.Sprint("10.55.0.", i+1))
	}
	s := alone(t, "namespaces why why-else default")
	for i, name := range map[int]string{1: "good", 4: "stray-hl", 5: "orphan", 7: "api"} {
		s.Await(t, "A "+name+".why", fmt.Sprint("10.55.0.", i))
	}
	s.Await(t, "PTR 10.55.0.6", "vip-0.vip.why")
	lab.Eventually(t, func() error { return lab.Has(fixture.ExtendedErrors(s.Ask(t, "A slow.why")), "1 endpoint, none ready") })

	for _, tc := range []struct{ args, code, fix string }{
		{"good-0.good", "", ""},
		{"good.why", "", ""},
		{"10.55.0.1", "", ""},
		{"far", "", ""},
		{"lost", "alias", "explain slow.why.svc"},
		{"typo", "selector", "change App: typo to app: typo"},
		{"typo-0.typo", "selector", "change App: typo to app: typo"},
		{"10.55.0.2", "selector", "change App: typo to app: typo"},
		{"slow", "none-ready", "unready-pod-names"},
		{"10.55.0.3", "not-ready", "unready-pod-names"},
		{"stray-0.stray-hl", "service-name", "set serviceName: stray-hl"},
		{"stray-0.stray", "service-name", "set serviceName: stray-hl"},
		{"orphan-0.orphan", "service-name", "set serviceName: orphan"},
		{"vip", "not-headless", "set clusterIP: None"},
		{api + ".api", "no-hostname", "ask for 10-55-0-7.api.why.svc.cluster.local."},
		{"good-1.good", "ordinal", "scale it up"},
		{"god-0.good", "no-host", "ask for good-0.good.why."},
		{"good-0", "bare-pod-name", "ask for good-0.good.why."},
		{"goood", "no-service", "ask for good.why."},
		{"_web._tcp.good", "port-name", "ask for _http._tcp.good.why."},
		{"_http._udp.good", "protocol", "ask for _http._tcp.good.why."},
		{"_web._tcp.api", "unnamed-port", "set name: web"},
		{"slow.default", "wrong-namespace", "ask for slow.why."},
		{"slow.wyh.svc", "wrong-namespace", "ask for slow.why."},
		{"good.why-not", "filtered", "add the namespace"},
		{"good -t AAAA", "family", "ask for A"},
		{"manual", "slice-label", "kubernetes.io/service-name: manual"},
		{"10.55.0.99", "slice-label", "kubernetes.io/service-name: manual"},
		{"10.55.0.200", "unknown-address", "PTR"},
	} {
		t.Run("explain "+tc.args, func(t *testing.T) {
			args := append([]string{"explain", "-n", "why", "-o", "json", "--corefile", s.Corefile}, strings.Fields(tc.args)...)
			out, errOut, code := ctl(t, c.Kubeconfig, "headlessctl", args...)
			var e diagnose.Explanation
			if err := json.Unmarshal([]byte(out), &e); err != nil {
				t.Fatal(err, errOut)
			}
			reply := s.Ask(t, e.Type+" "+e.Name)
			lab.Must(t, lab.Want("the server's records", fmt.Sprint(len(reply.Answer), fixture.ExtendedErrors(reply)), fmt.Sprint(len(e.Records), strings.TrimSuffix("0 "+e.Reason, "0 "))))
			lab.Must(t, lab.Want("exit code 0", code == 0, e.Resolves))
			if tc.code == "" {
				lab.Must(t, lab.Want(out, e.Resolves && len(e.Findings) == 0, true))
			} else if !slices.ContainsFunc(e.Findings, func(f diagnose.Finding) bool { return f.Code == tc.code && strings.Contains(f.Fix, tc.fix) }) {
				t.Errorf("want %s: %s, got:\n%s", tc.code, tc.fix, out)
			}
		})
	}

	faults := []string{"annotation", "no-slice", "not-headless", "selector", "service-name", "service-name", "slice-label"}
	for name, tc := range map[string]struct{ args, faults []string }{
		"namespace": {[]string{"-n", "why"}, append([]string{"none-ready"}, faults...)},
		"manifests": {[]string{"-f", lab.Write(t, "all.yaml", brokenNamespace)}, faults},
		"examples":  {[]string{"-f", lab.Path("examples")}, nil},
	} {
		t.Run("check "+name, func(t *testing.T) {
			out, _, code := ctl(t, c.Kubeconfig, "headlessctl", append([]string{"check", "-o", "json"}, tc.args...)...)
			var result struct{ Findings []diagnose.Finding }
			lab.Must(t, json.Unmarshal([]byte(out), &result))
			var got []string
			for _, f := range result.Findings {
				if f.Severity == diagnose.Fault {
					got = append(got, f.Code)
				}
			}
			lab.Must(t, lab.Want("faults", fmt.Sprint(tally(got), code), fmt.Sprint(tally(tc.faults), min(len(tc.faults), 1))))
		})
	}

	t.Run("as a kubectl plugin", func(t *testing.T) {
		out, _, code := ctl(t, c.Kubeconfig, "kubectl", "headless", "explain", "typo-0.typo", "-n", "why", "--context", "lab")
		lab.Must(t, lab.Want("output", fmt.Sprint(out, code), strings.SplitN(docBlock(t, "docs/troubleshooting.md", "BROKEN"), "\n", 2)[1]+"1"))
		out, _, _ = ctl(t, c.Kubeconfig, "kubectl", "__complete", "headless", "explain", "-n", "why", "go")
		lab.Must(t, lab.Has(out, "good\ngood-0.good\n"))
		out, _, _ = ctl(t, c.Kubeconfig, "headlessctl", "completion", "bash")
		lab.Must(t, lab.Has(out, "__start_headlessctl"))
	})
	t.Run("text stays text", func(t *testing.T) {
		out, _, _ := ctl(t, c.Kubeconfig, "headlessctl", "check", "-n", "why")
		for _, text := range []string{out, s.Output()} {
			lab.Must(t, lab.Has(text, `"round-robin\x1b[2J": want round_robin`))
		}
		lab.Must(t, lab.Want("warnings", s.Metric(t, "coredns_headless_bad_annotations_total"), 1))
	})
	t.Run("with rights in one namespace", func(t *testing.T) {
		c.Kubectl(t, "", "create", "role", "-n", "why", "dev", "--verb=list", "--resource=services,pods,endpointslices.discovery.k8s.io,statefulsets.apps")
		c.Kubectl(t, "", "create", "rolebinding", "-n", "why", "dev", "--role=dev", "--user=dev")
		for _, args := range [][]string{{"-n", "why", "good-0.good"}, {"-n", "why", "10.55.0.1"}, {"good.why"}} {
			out, errOut, code := ctl(t, c.Kubeconfig, "headlessctl", append([]string{"explain", "--as", "dev"}, args...)...)
			lab.Must(t, lab.Want(out+errOut, code, 0))
		}
	})

	closed := lab.NewProxy(t, c.Addr)
	closed.Cut()
	for want, tc := range map[string]struct{ kubeconfig, args string }{
		"missing permission: services is forbidden": {c.Kubeconfig, "explain good --as nobody"},
		"cannot reach the API server at":            {c.KubeconfigFor(t, closed.Addr, "x"), "check"},
		"did not accept the credentials":            {c.KubeconfigFor(t, c.Addr, "x"), "check"},
		"no cluster is configured":                  {"", "explain good"},
		"no reply from the DNS server":              {"", "spread good --dns " + closed.Addr.Addr().String()},
		`there is no namespace "wyh"`:               {c.Kubeconfig, "check -n wyh"},
		"neither a DNS name nor an address":         {c.Kubeconfig, "explain http://good:80"},
		"want text or json":                         {c.Kubeconfig, "check -o yaml"},
	} {
		t.Run(want, func(t *testing.T) {
			out, errOut, code := ctl(t, tc.kubeconfig, "headlessctl", strings.Fields(tc.args)...)
			lab.Must(t, lab.Has(errOut, want))
			lab.Must(t, lab.Want("exit code, lines and output", fmt.Sprint(code, strings.Count(errOut, "\n"), out), "2 1"))
		})
	}
}
