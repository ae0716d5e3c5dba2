package lab

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// The etcd programs. The API server can stream lists only from the second.
const (
	PlainEtcd     = "etcd"
	StreamingEtcd = "etcd-streaming"
)

// AdminToken may do anything.
const AdminToken = "admin-token"

// Cluster is etcd and kube-apiserver. There is no kubelet: tests set a pod's status themselves.
type Cluster struct {
	Client     kubernetes.Interface
	Addr       netip.AddrPort
	CA         string // file
	Kubeconfig string // file

	apiArgs   []string
	apiServer *Process
}

// NewCluster starts a control plane. More flags go to kube-apiserver.
func NewCluster(t T, etcd string, flags ...string) *Cluster {
	t.Helper()
	host, dir := NewAddr(), t.TempDir()
	clients, peers := fmt.Sprintf("http://%s:2379", host), fmt.Sprintf("http://%s:2380", host)
	Start(t, exec.Command(etcd, "--data-dir", filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers))

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	Must(t, err)
	keyFile := Write(t, "sa.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))

	c := &Cluster{Addr: netip.AddrPortFrom(host, 6443), CA: filepath.Join(dir, "apiserver.crt")}
	c.apiArgs = append([]string{
		"--etcd-servers", clients, "--cert-dir", dir, "--bind-address", host.String(), "--advertise-address", host.String(),
		"--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.96.0.0/16,fd00:96::/112",
		"--token-auth-file", Write(t, "tokens.csv", AdminToken+",admin,1,system:masters\n"), "--authorization-mode", "RBAC",
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer", "https://lab.invalid",
		"--disable-admission-plugins", "ServiceAccount",
	}, flags...)
	c.Kubeconfig = c.KubeconfigFor(t, c.Addr, AdminToken)
	c.Client, err = kubernetes.NewForConfig(&rest.Config{
		Host: "https://" + c.Addr.String(), BearerToken: AdminToken, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{Insecure: true}, WarningHandler: rest.NoWarnings{},
	})
	Must(t, err)
	c.StartAPI(t)
	return c
}

// StartAPI starts the API server, which forgets the versions that a watch could resume from.
func (c *Cluster) StartAPI(t T) {
	t.Helper()
	c.apiServer = Start(t, exec.Command("kube-apiserver", c.apiArgs...))
	Within(t, 3*Patience, func() error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error()
	})
}

// PlainLists returns how many lists of slices the API server has given without streaming them.
func (c *Cluster) PlainLists(t T) float64 {
	t.Helper()
	page, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(context.Background())
	Must(t, err)
	sum, _ := sumSeries(t, string(page), "apiserver_request_total", `resource="endpointslices"`, `verb="LIST"`)
	return sum
}

// KillAPI kills the API server.
func (c *Cluster) KillAPI() { c.apiServer.Kill() }

// StartControllers starts those that turn workloads into pods, and pods into slices.
func (c *Cluster) StartControllers(t T) {
	t.Helper()
	// The EndpointSlice controller passes over pods whose node does not exist.
	_, err := c.Client.CoreV1().Nodes().Create(context.Background(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node"}}, metav1.CreateOptions{})
	Must(t, err)
	Start(t, exec.Command("kube-controller-manager", "--kubeconfig", c.Kubeconfig, "--secure-port", "0", "--leader-elect=false",
		"--kube-api-qps", "200", "--controllers", "endpointslice,endpointslicemirroring,statefulset,deployment,replicaset,garbagecollector"))
}

// KubeconfigFor writes a kubeconfig that reaches the API server at addr, which may be a Proxy's.
func (c *Cluster) KubeconfigFor(t T, addr netip.AddrPort, token string) string {
	t.Helper()
	return Write(t, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: lab,
clusters: [{name: lab, cluster: {server: "https://%s", certificate-authority: %q, tls-server-name: kubernetes}}],
users: [{name: lab, user: {token: %q}}], contexts: [{name: lab, context: {cluster: lab, user: lab}}]}`, addr, c.CA, token))
}

// Kubectl runs kubectl as the administrator, and returns its standard output.
func (c *Cluster) Kubectl(t T, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", t.TempDir()}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	return string(out)
}

// Namespace makes namespaces, unless they exist.
func (c *Cluster) Namespace(t T, names ...string) {
	t.Helper()
	for _, name := range names {
		_, err := c.Client.CoreV1().Namespaces().Create(context.Background(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			Must(t, err)
		}
	}
}

// Put creates or replaces Services and slices, and creates pods, in any order.
func (c *Cluster) Put(t T, objs ...metav1.Object) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for _, obj := range objs {
		group.Go(func() error { return c.put(obj) })
	}
	Must(t, group.Wait())
}

type writer[P metav1.Object] interface {
	Create(context.Context, P, metav1.CreateOptions) (P, error)
	Update(context.Context, P, metav1.UpdateOptions) (P, error)
}

func upsert[P metav1.Object](api writer[P], obj P) error {
	_, err := api.Create(context.Background(), obj, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = api.Update(context.Background(), obj, metav1.UpdateOptions{})
	}
	return err
}

func (c *Cluster) put(obj metav1.Object) error {
	switch obj := obj.(type) {
	case *corev1.Service:
		return upsert(c.Client.CoreV1().Services(obj.Namespace), obj)
	case *discoveryv1.EndpointSlice:
		return upsert(c.Client.DiscoveryV1().EndpointSlices(obj.Namespace), obj)
	case *corev1.Pod:
		obj.Spec.NodeName, obj.Spec.Containers = "node", []corev1.Container{{Name: "main", Image: "none"}}
		if err := upsert(c.Client.CoreV1().Pods(obj.Namespace), obj); err != nil {
			return err
		}
		return c.setStatus(obj.Namespace, obj.Name, corev1.PodRunning, true, obj.Status.PodIP)
	}
	return fmt.Errorf("cannot put a %T", obj)
}

// DeleteService deletes a Service, given as "namespace/name".
func (c *Cluster) DeleteService(t T, key string) {
	t.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	Must(t, c.Client.CoreV1().Services(namespace).Delete(context.Background(), name, metav1.DeleteOptions{}))
}

// DeletePod deletes a pod at once, as a lost node does.
func (c *Cluster) DeletePod(t T, key string) {
	t.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	Must(t, c.Client.CoreV1().Pods(namespace).Delete(context.Background(), name, *metav1.NewDeleteOptions(0)))
}

// RunPod waits for a pod to exist, and reports it as a kubelet would.
func (c *Cluster) RunPod(t T, key string, ready bool, addrs ...string) {
	t.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	Eventually(t, func() error { return c.setStatus(namespace, name, corev1.PodRunning, ready, addrs...) })
}

func (c *Cluster) setStatus(namespace, name string, phase corev1.PodPhase, ready bool, addrs ...string) error {
	status := corev1.PodStatus{Phase: phase, PodIP: addrs[0], Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}}
	if ready {
		status.Conditions[0].Status = corev1.ConditionTrue
	}
	for _, addr := range addrs {
		status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: addr})
	}
	patch, err := json.Marshal(map[string]corev1.PodStatus{"status": status})
	if err == nil {
		_, err = c.Client.CoreV1().Pods(namespace).Patch(context.Background(), name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	}
	return err
}
