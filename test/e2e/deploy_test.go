package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headless-dns/headless/internal/fixture"
	"github.com/headless-dns/headless/internal/lab"
)

// runInPod runs a Corefile as the Deployment would: with the ServiceAccount's token, no capability, and a read-only root.
func runInPod(t *testing.T, c *lab.Cluster, host *lab.Host, api netip.AddrPort, corefile, volume string) *lab.Server {
	t.Helper()
	token := lab.Write(t, "token", strings.TrimSpace(c.Kubectl(t, "", "create", "token", "-n", "kube-system", "headless-dns")))
	root := t.TempDir()
	script := fmt.Sprintf(`
		mount -t tmpfs tmpfs %[1]s && cd %[1]s
		account=var/run/secrets/kubernetes.io/serviceaccount
		mkdir -p $account etc/coredns var/lib/headless proc sys
		mount --rbind /proc proc && mount --rbind /sys sys
		cp %[2]s %[3]s $account/ && mv $account/apiserver.crt $account/ca.crt
		cp /etc/resolv.conf etc/ && cp %[4]s etc/coredns/Corefile
		touch coredns && mount --bind %[5]s coredns
		mount --bind %[6]s var/lib/headless
		mount -o remount,bind,ro %[1]s
		echo 53 >/proc/sys/net/ipv4/ip_unprivileged_port_start
		export KUBERNETES_SERVICE_HOST=%[7]s KUBERNETES_SERVICE_PORT=%[8]d
		exec setpriv --no-new-privs --inh-caps=-all --bounding-set=-all,+sys_chroot chroot . /coredns -conf /etc/coredns/Corefile`,
		root, token, c.CA, lab.Write(t, "Corefile", corefile), lab.Path("bin", "coredns"), volume, api.Addr(), api.Port())
	s := &lab.Server{Process: lab.Start(t, host.Command("unshare", "--mount", "sh", "-ec", script)), Client: lab.Client{Server: host.Addr}}
	s.AwaitOutput(t, "CoreDNS-")
	s.AwaitReady(t)
	return s
}

func TestDeploy(t *testing.T) {
	c := shared()
	// A pod that is not admitted under the restricted standard would never be created.
	c.Kubectl(t, "", "label", "namespace", "kube-system", "pod-security.kubernetes.io/enforce=restricted")
	inCheckout := func(script string) {
		cmd := lab.Shell(script)
		cmd.Dir, cmd.Env = lab.Path(), append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+t.TempDir())
		lab.Run(t, cmd)
	}
	inCheckout(docBlock(t, "docs/deploy.md", "kubectl apply -k"))
	var pods []string
	lab.Eventually(t, func() error {
		pods = strings.Fields(c.Kubectl(t, "", "get", "pods", "-n", "kube-system", "-l", "app.kubernetes.io/name=headless-dns", "-o", "name"))
		return lab.Want("pods", len(pods), 2)
	})
	rights := c.Kubectl(t, "", "auth", "can-i", "--list", "--as", "system:serviceaccount:kube-system:headless-dns")
	if regexp.MustCompile(`(?m)^(pods|secrets|configmaps|\*)`).MatchString(rights) {
		t.Errorf("too many rights:\n%s", rights)
	}

	c.Namespace(t, "shipped")
	c.Put(t, fixture.Fleet("shipped/web", "10.51.0.1", 3)...)
	upstream := lab.Serve(t, "template IN A example.org {\nanswer \"{{ .Name }} 9 IN A 192.0.2.80\"\n}\ntemplate ANY ANY . {\nrcode NXDOMAIN\n}")
	host := lab.NewHost(t, "10.244.11.2/24", upstream.Server, "none")
	api := lab.NewProxyAt(t, netip.MustParseAddrPort("10.96.0.1:443"), c.Addr)
	serves := func(t *testing.T, s *lab.Server) {
		t.Helper()
		wantEven(t, leaders(t, s.Client, "A web.shipped", 6), 3)
		s.Expect(t, "PTR 10.51.0.2", "web-1.web.shipped")
		s.Expect(t, "A kubernetes.default", "10.96.0.1")
		s.Expect(t, "A 10-1-2-3.shipped.pod.cluster.local.", "10.1.2.3")
		s.Expect(t, "TXT dns-version.cluster.local.", `"1.1.0"`)
		s.Expect(t, "A example.org.", "192.0.2.80")
	}

	kubeadm := lab.Read(t, "testdata/kubeadm.Corefile")
	for name, corefile := range map[string]string{
		"kubeadm renamed":   strings.Replace(kubeadm, "    kubernetes", "    headless", 1),
		"kubeadm plus word": strings.Replace(kubeadm, "    ready\n", "    ready\n    headless\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			s := runInPod(t, c, host, api.Addr, corefile, t.TempDir())
			serves(t, s)
			for _, line := range regexp.MustCompile(`\[(WARNING|ERROR)\].*`).FindAllString(s.Output(), -1) {
				// Other tests leave odd objects in these namespaces.
				if !strings.Contains(line, " why/") && !strings.Contains(line, " odd/") {
					t.Error(line)
				}
			}
		})
	}

	configMap, err := c.Client.CoreV1().ConfigMaps("kube-system").Get(context.Background(), "headless-dns", metav1.GetOptions{})
	lab.Must(t, err)
	volume := t.TempDir()
	s := runInPod(t, c, host, api.Addr, configMap.Data["Corefile"], volume)
	serves(t, s)
	awaitSaved(t, filepath.Join(volume, "cluster.snapshot"), "shipped")
	api.Cut()
	s.Kill()
	s = runInPod(t, c, host, api.Addr, configMap.Data["Corefile"], volume)
	serves(t, s)
	api.Mend(t)

	t.Run("move over and roll back", func(t *testing.T) {
		name := strings.TrimPrefix(pods[0], "pod/")
		c.Kubectl(t, "---\n{apiVersion: v1, kind: Binding, metadata: {name: "+name+"}, target: {kind: Node, name: node}}", "create", "-n", "kube-system", "-f", "-")
		c.RunPod(t, "kube-system/"+name, true, host.Addr.String())
		apply(t, "kube-system", service("kube-dns", "selector: {k8s-app: kube-dns}, ports: [{port: 53}]"))
		s.Await(t, "NS cluster.local.", "headless-dns.kube-system")
		inCheckout(docBlock(t, "docs/deploy.md", `"value": {"app.kubernetes.io/name"`))
		s.Await(t, "NS cluster.local.", "headless-dns.kube-system, kube-dns.kube-system")
		inCheckout(docBlock(t, "docs/deploy.md", `"value": {"k8s-app"`))
		s.Await(t, "NS cluster.local.", "headless-dns.kube-system")
	})
	t.Run("pod-watch component", func(t *testing.T) {
		overlay := t.TempDir()
		lab.Must(t, os.CopyFS(filepath.Join(overlay, "base"), os.DirFS(lab.Path("deploy"))))
		lab.Must(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte("{resources: [base], components: [base/pod-watch]}"), 0o600))
		c.Kubectl(t, "", "apply", "-k", overlay)
		c.Kubectl(t, "", "auth", "can-i", "watch", "pods", "-A", "--as", "system:serviceaccount:kube-system:headless-dns")
	})
}

func TestEndpointAndTLSOptions(t *testing.T) {
	dir := t.TempDir()
	cert, key := filepath.Join(dir, "client.crt"), filepath.Join(dir, "client.key")
	lab.Run(t, exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=system:masters/CN=dns", "-keyout", key, "-out", cert))
	c := lab.NewCluster(t, lab.PlainEtcd, "--client-ca-file", cert)
	c.Put(t, fixture.Fleet("default/web", "10.51.1.1", 1)...)
	options := fmt.Sprintf("{\nendpoint https://%s\ntls %s %s %s\napiserver_qps 5\napiserver_burst 1\napiserver_max_inflight 1\n}", c.Addr, cert, key, c.CA)
	for _, directives := range []string{"headless cluster.local " + options, "headless\nkubernetes cluster.local " + options} {
		s := lab.Serve(t, directives)
		s.Expect(t, "A web.default", "10.51.1.1")
		lab.Must(t, lab.Want("answers by headless", s.Metric(t, "coredns_headless_answers_total"), 1))
	}
}

func TestMonitoring(t *testing.T) {
	t.Parallel()
	dir := lab.Path("deploy", "monitoring")
	lab.Run(t, exec.Command("promtool", "check", "rules", filepath.Join(dir, "alerts.yaml")))
	lab.Run(t, exec.Command("promtool", "test", "rules", filepath.Join(dir, "alerts_test.yaml")))

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	lab.Must(t, json.Unmarshal([]byte(lab.Read(t, filepath.Join(dir, "dashboard.json"))), &dashboard))
	queries := "groups:\n- name: dashboard\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries += fmt.Sprintf("  - {alert: A%d, expr: %q}\n", len(queries), strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	lab.Run(t, exec.Command("promtool", "check", "rules", lab.Write(t, "queries.yaml", queries)))

	s := alone(t)
	metric, manual := regexp.MustCompile(`coredns_headless_\w+`), lab.Read(t, lab.Path("docs", "operations.md"))
	for _, name := range metric.FindAllString(queries+lab.Read(t, filepath.Join(dir, "alerts.yaml")), -1) {
		s.Metric(t, name)
	}
	page, err := lab.Get(fmt.Sprintf("http://%s:9153/metrics", s.Server))
	for _, match := range regexp.MustCompile(`# TYPE coredns_headless_(\w+)`).FindAllStringSubmatch(page, -1) {
		err = errors.Join(err, lab.Has(manual, "`"+match[1]), lab.Has(queries, match[1]))
	}
	lab.Must(t, err)
}
